//! The models that one rendered frame shows, each with all its instances.

use std::rc::Rc;

use glam::Affine3A;

use crate::scene::models::Model;

/// In a low light, a shadow reaches up to this many of its model's radii.
pub(crate) const SHADOW_RADII: f64 = 6.0;

/// One entity or building, or the shadow of an entity.
pub(crate) struct Instance {
    /// For a shadow, this also flattens the model onto the ground.
    pub(crate) eye_from_body: Affine3A,
    /// The result of [`Model::pose_joints`].
    pub(crate) joint_poses: Vec<Affine3A>,
    /// The opacity of a shadow. For a body it is 0.
    pub(crate) shadow_opacity: f32,
    /// How far the colours are burnt to black, from 0 to 1.
    pub(crate) charring: f32,
}

pub(super) struct Batch {
    pub(super) model: Rc<Model>,
    pub(super) instances: Vec<Instance>,
}

#[derive(Default)]
pub(crate) struct ModelBatches {
    pub(super) batches: Vec<Batch>,
}

impl ModelBatches {
    pub(crate) fn add(&mut self, model: &Rc<Model>, instance: Instance) {
        match self.batches.iter_mut().find(|batch| Rc::ptr_eq(&batch.model, model)) {
            Some(batch) => batch.instances.push(instance),
            None => self.batches.push(Batch { model: model.clone(), instances: vec![instance] }),
        }
    }
}
