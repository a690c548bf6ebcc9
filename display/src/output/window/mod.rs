//! A channel in a window.
//!
//! The main thread handles the window's events, and another thread draws. So a key is stamped and
//! sent at once, and not after the rendered frame that is being drawn.

mod controls;
mod events;
mod latency;
mod pacer;
mod placement;
mod render_loop;
mod resolution;
mod shared;
mod switch_keys;
mod timing;
mod visibility;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use events::EventHandler;
use render_loop::RenderLoop;
use shared::SharedState;
use winit::dpi::PhysicalSize;
use winit::event_loop::{EventLoop, EventLoopProxy};
use winit::window::Window;

use crate::config::Size;
use crate::error::DisplayError;
use crate::gl::open_window;
use crate::options::Options;

/// Shows a channel until the user closes its window or `until` returns. The window outlives its
/// backend, and finds the next one by itself.
pub fn show_window(options: &Options, until: fn()) -> Result<(), DisplayError> {
    let event_loop = EventLoop::new().map_err(|_| DisplayError::NoScreen)?;
    let size = options.size.unwrap_or(Size::DEFAULT);
    let title = match &options.channel {
        Some(name) => format!("Ironbird: {name}"),
        None => "Ironbird".into(),
    };
    // The render loop shows the window, once it has asked the bus where the window belongs.
    let attributes = Window::default_attributes()
        .with_title(title)
        .with_inner_size(PhysicalSize::new(size.width, size.height))
        .with_visible(false);
    let opened = open_window(&event_loop, attributes)?;
    let window = Arc::new(opened.window);
    let shared = SharedState::new(size);

    let render_thread = {
        let context = opened.context;
        let window = window.clone();
        let shared = shared.clone();
        let options = options.clone();
        spawn_then_close(event_loop.create_proxy(), move || {
            RenderLoop::new(&context.bind()?, &window, &options, shared).run()
        })
    };
    spawn_then_close(event_loop.create_proxy(), until);

    let mut handler = EventHandler::new(window, shared, options.bus.clone(), render_thread);
    event_loop.run_app(&mut handler).map_err(|_| DisplayError::NoScreen)?;
    handler.into_result()
}

/// Runs `work` on a thread, and closes the window when that ends, even by a panic.
fn spawn_then_close<T: Send + 'static>(
    event_loop: EventLoopProxy<()>,
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    struct CloseOnDrop(EventLoopProxy<()>);

    impl Drop for CloseOnDrop {
        fn drop(&mut self) {
            // This fails only if the event loop has already ended.
            let _ = self.0.send_event(());
        }
    }

    thread::spawn(move || {
        let _guard = CloseOnDrop(event_loop);
        work()
    })
}
