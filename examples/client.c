/* Banks the aircraft to 15 degrees and says so. Start `ironbird run` first. */

#include <ironbird.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", ironbird_error());
        exit(1);
    }
}

static int found(void *user, const char *name, const char *json, int slot) {
    fprintf((FILE *)user, "found %s from slot %d: %s\n", name, slot, json);
    return IRONBIRD_HANDLED;
}

int main(void) {
    ironbird_client *bus;
    check(ironbird_attach(NULL, 2.0, &bus));
    check(ironbird_set_rate(bus, 50));
    check(ironbird_subscribe(bus, "entity.discovered", found, stdout, NULL));
    check(ironbird_set(bus, "ownship.controls.roll", 0.3));
    for (double roll_deg = 0; roll_deg < 15;) {
        check(ironbird_wait(bus, 10.0));
        check(ironbird_dispatch(bus, NULL));
        check(ironbird_get(bus, "ownship.roll_deg", &roll_deg));
    }
    check(ironbird_set(bus, "ownship.controls.roll", 0));

    ironbird_frame frame;
    check(ironbird_frame_begin(bus, &frame));
    const double *velocity = frame.entities[0].velocity_ecef_mps;
    printf("banked at %.0f m/s\n", hypot(hypot(velocity[0], velocity[1]), velocity[2]));
    check(ironbird_frame_end(bus));
    check(ironbird_send(bus, "example.banked", "{\"language\": \"C\", \"roll_deg\": 15}"));
    ironbird_detach(bus);
    return 0;
}
