// Stands in for libGL.so.1, and delays each rendered frame as a window system or a slow GPU would.
// The file that SLOW_GL names says where and for how many milliseconds, as in "swap 1000":
//   swap    in the swap
//   buffer  when the next frame is first touched, as Mesa's drivers for GPUs do
//   draw    in the frame's first triangles
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_buffer, has_drawn;

static void delay_at(const char *stage) {
  char wanted[16];
  unsigned milliseconds;
  FILE *file = fopen(getenv("SLOW_GL"), "r");
  if (!file) return;
  if (fscanf(file, "%15s %u", wanted, &milliseconds) == 2 && !strcmp(wanted, stage)) {
    usleep(milliseconds * 1000);
  }
  fclose(file);
}

// Finds a function of the real library.
static void *real(const char *name) {
  void *(*find)(const char *) = dlsym(RTLD_NEXT, "glXGetProcAddress");
  return find(name);
}

static void clear(unsigned mask) {
  if (!has_buffer) delay_at("buffer");
  has_buffer = 1;
  ((void (*)(unsigned))real("glClear"))(mask);
}

static void draw_elements(unsigned mode, int count, unsigned type, const void *indices) {
  if (!has_drawn) delay_at("draw");
  has_drawn = 1;
  ((void (*)(unsigned, int, unsigned, const void *))real("glDrawElements"))(mode, count, type, indices);
}

void glXSwapBuffers(void *display, unsigned long window) {
  delay_at("swap");
  has_buffer = has_drawn = 0;
  ((void (*)(void *, unsigned long))dlsym(RTLD_NEXT, "glXSwapBuffers"))(display, window);
}

void *glXGetProcAddress(const char *name) {
  if (!strcmp(name, "glClear")) return clear;
  if (!strcmp(name, "glDrawElements")) return draw_elements;
  return real(name);
}
