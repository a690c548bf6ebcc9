//! The trait that every output stage implements.

use glium::texture::Texture2dArray;
use ironbird_world::settings::Channel;

use crate::config::ChannelConfig;
use crate::error::DisplayError;
use crate::gl::{Gl, Target};

/// A step that turns a whole rendered frame into a channel's output, as warping and blending do.
pub(crate) trait OutputStage {
    /// Draws every pixel of `output`. `rendered_frame` has the same size as `output`, and is an
    /// array with one layer, which a shader reads with a `sampler2DArray`. Its colours are sRGB,
    /// and its first row is the bottom one.
    fn apply(
        &mut self,
        rendered_frame: &Texture2dArray,
        output: &mut Target<'_>,
    ) -> Result<(), DisplayError>;
}

/// Makes one kind of stage for a channel, or gives `None` if the channel's section does not ask for
/// it. It is called once for each run.
pub(crate) type MakeStage =
    fn(&Gl, &Channel, &ChannelConfig) -> Result<Option<Box<dyn OutputStage>>, DisplayError>;
