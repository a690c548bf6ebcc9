//! Makes OpenGL contexts: for a window, or on an EGL device with no X server.

#![allow(unsafe_code, reason = "making an OpenGL context")]

use std::ffi::{CString, c_void};
use std::mem::transmute;
use std::num::NonZeroU32;
use std::rc::Rc;

use glium::SwapBuffersError;
use glium::backend::{Backend, Context};
use glutin::api::egl::context::PossiblyCurrentContext;
use glutin::api::egl::device::Device;
use glutin::api::egl::display::Display;
use glutin::config::{ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextApi, ContextAttributesBuilder, NotCurrentContext, Version};
use glutin::display::GetGlDisplay;
use glutin::prelude::*;
use glutin::surface::{Surface, SwapInterval, WindowSurface};
use glutin_winit::{DisplayBuilder, GlWindow};
use winit::event_loop::EventLoop;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::{Window, WindowAttributes};

use crate::error::{DisplayError, gl_error};

/// An OpenGL context that is current on this thread.
pub(crate) type Gl = Rc<Context>;

/// The version that is asked for first, with the core profile.
const CORE_VERSION: Version = Version::new(3, 3);
/// The version to fall back on, as a Raspberry Pi 4 or 5 has no later one. It has no profiles.
const OLDEST_VERSION: Version = Version::new(3, 1);

const GL_POINT_SPRITE: u32 = 0x8861;

/// Creates a context of the core version, or else of the oldest version.
///
/// # Safety
///
/// `window` must stay valid for as long as the context is used.
unsafe fn create_context<D: GlDisplay>(
    display: &D,
    config: &D::Config,
    window: Option<RawWindowHandle>,
) -> Result<D::NotCurrentContext, DisplayError> {
    let create = |version| {
        let api = ContextApi::OpenGl(Some(version));
        let attributes = ContextAttributesBuilder::new().with_context_api(api).build(window);
        // SAFETY: the caller keeps the window valid.
        unsafe { display.create_context(config, &attributes) }
    };
    create(CORE_VERSION).or_else(|_| create(OLDEST_VERSION)).map_err(gl_error)
}

/// Without the core profile, `gl_PointCoord` is undefined until point sprites are enabled, and so
/// no light would be drawn. glium has no call for that. The context must be the current one.
fn enable_point_sprites(context: &impl GetGlDisplay) {
    let enable = context.display().get_proc_address(c"glEnable");
    let get_error = context.display().get_proc_address(c"glGetError");
    if enable.is_null() || get_error.is_null() {
        return;
    }
    // SAFETY: these are the two functions' signatures in every version of OpenGL.
    unsafe {
        transmute::<*const c_void, extern "system" fn(u32)>(enable)(GL_POINT_SPRITE);
        // The core profile always has sprites, and refuses the name. This clears that error.
        transmute::<*const c_void, extern "system" fn() -> u32>(get_error)();
    }
}

/// A window's context before it is made current. Until then it can move to another thread.
pub(crate) struct UnboundContext {
    context: NotCurrentContext,
    surface: Surface<WindowSurface>,
}

impl UnboundContext {
    /// Makes the context current on the calling thread.
    pub(crate) fn bind(self) -> Result<glium::Display<WindowSurface>, DisplayError> {
        let context = self.context.make_current(&self.surface).map_err(gl_error)?;
        // Without vertical sync the image tears but is no later, so a refusal is harmless.
        let _ = self.surface.set_swap_interval(&context, SwapInterval::Wait(NonZeroU32::MIN));
        enable_point_sprites(&context);
        glium::Display::new(context, self.surface).map_err(gl_error)
    }
}

/// A new window with its context. The window must be kept for as long as the context is used.
pub(crate) struct OpenedWindow {
    pub(crate) context: UnboundContext,
    pub(crate) window: Window,
}

/// Opens a window that has depth and stencil buffers.
pub(crate) fn open_window(
    events: &EventLoop<()>,
    attributes: WindowAttributes,
) -> Result<OpenedWindow, DisplayError> {
    let template =
        ConfigTemplateBuilder::new().with_depth_size(24).with_stencil_size(8).with_alpha_size(0);
    let (window, config) = DisplayBuilder::new()
        .with_window_attributes(Some(attributes))
        .build(events, template, |configs| {
            let plainest = configs.min_by_key(|config| (config.num_samples(), config.alpha_size()));
            plainest.expect("glutin reports an error when it finds no configuration")
        })
        .map_err(gl_error)?;
    let window = window.ok_or(DisplayError::NoScreen)?;
    let handle = window.window_handle().map_err(gl_error)?.as_raw();
    let surface_attributes =
        window.build_surface_attributes(Default::default()).map_err(gl_error)?;
    // SAFETY: the handle is of `window`, which the caller keeps until it has ceased to draw.
    unsafe {
        let context = create_context(&config.display(), &config, Some(handle))?;
        let surface = config
            .display()
            .create_window_surface(&config, &surface_attributes)
            .map_err(gl_error)?;
        Ok(OpenedWindow { context: UnboundContext { context, surface }, window })
    }
}

/// Makes a context with no window, on the first device that works. Mesa lists its software
/// renderer last, so a GPU is preferred.
pub(crate) fn surfaceless_context() -> Result<Gl, DisplayError> {
    let mut last_error = gl_error("EGL has no device");
    for device in Device::query_devices().map_err(gl_error)? {
        match context_on_device(&device) {
            Ok(gl) => return Ok(gl),
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}

fn context_on_device(device: &Device) -> Result<Gl, DisplayError> {
    let template = ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::empty());
    // SAFETY: no native display or window is passed, so no raw handle has to stay valid. The
    // backend owns the context, which is current on this thread and never leaves it.
    unsafe {
        let display = Display::with_device(device, None).map_err(gl_error)?;
        let mut configs = display.find_configs(template.build()).map_err(gl_error)?;
        let config = configs.next().ok_or_else(|| gl_error("EGL has no configuration"))?;
        let context = create_context(&display, &config, None)?;
        let context = context.make_current_surfaceless().map_err(gl_error)?;
        enable_point_sprites(&context);
        let checks_current_context = false;
        Context::new(Surfaceless(context), checks_current_context, Default::default())
            .map_err(gl_error)
    }
}

/// Lets glium draw with a context that has no window.
struct Surfaceless(PossiblyCurrentContext);

// SAFETY: the function addresses that this gives, and what it says of being current, are those of
// the one context that it owns.
unsafe impl Backend for Surfaceless {
    fn swap_buffers(&self) -> Result<(), SwapBuffersError> {
        Ok(())
    }

    unsafe fn get_proc_address(&self, symbol: &str) -> *const c_void {
        CString::new(symbol)
            .map_or(std::ptr::null(), |name| self.0.display().get_proc_address(&name))
    }

    /// There is no default framebuffer; all drawing goes to off-screen buffers.
    fn get_framebuffer_dimensions(&self) -> (u32, u32) {
        (1, 1)
    }

    fn resize(&self, _: (u32, u32)) {}

    fn is_current(&self) -> bool {
        self.0.is_current()
    }

    unsafe fn make_current(&self) {
        let _ = self.0.make_current_surfaceless();
    }
}
