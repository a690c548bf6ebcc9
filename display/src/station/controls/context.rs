//! What every section of the controls reads and acts on.

use ironbird_world::settings::{Camera, RecordingStatus};

use crate::scene::Scene;
use crate::station::requests::Requests;

pub(in crate::station) struct ControlContext<'a> {
    /// The scene of the station's view. The entity of its camera is the one that is selected.
    pub(in crate::station) scene: &'a Scene<'a>,
    pub(in crate::station) requests: &'a mut Requests,
    pub(in crate::station) station_camera: &'a mut Camera,
    /// The camera that the channels have, which is changed only by a request.
    pub(in crate::station) channels_camera: Camera,
    pub(in crate::station) recording: RecordingStatus,
}
