//! Passes a rendered frame through the stages that its channel needs.

use super::stage::{MakeStage, OutputStage};
use crate::error::DisplayError;
use crate::gl::{Gl, SampledOffscreen, Target};
use crate::scene::Scene;

pub(crate) struct StageChain {
    gl: Gl,
    kinds: Vec<MakeStage>,
    /// The instance of the bus for whose run the stages were made.
    instance: Option<u64>,
    stages: Vec<Box<dyn OutputStage>>,
    /// The buffer that each stage reads, and that the step before it draws on.
    inputs: Vec<SampledOffscreen>,
}

impl StageChain {
    pub(crate) fn new(gl: &Gl, kinds: &[MakeStage]) -> Self {
        Self {
            gl: gl.clone(),
            kinds: kinds.to_vec(),
            instance: None,
            stages: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// Makes the stages that the scene's channel needs, if the scene is of a new run.
    pub(crate) fn configure(&mut self, scene: &Scene<'_>) -> Result<(), DisplayError> {
        if self.instance == Some(scene.instance) {
            return Ok(());
        }
        self.stages.clear();
        self.inputs.clear();
        for make in &self.kinds {
            if let Some(stage) = make(&self.gl, &scene.channel, scene.config)? {
                self.stages.push(stage);
            }
        }
        self.instance = Some(scene.instance);
        Ok(())
    }

    /// Has `draw` make a rendered frame, and passes that through the stages to `output`. With no
    /// stages, `draw` gets `output` itself.
    pub(crate) fn render(
        &mut self,
        output: &mut Target<'_>,
        draw: impl FnOnce(&mut Target<'_>) -> Result<(), DisplayError>,
    ) -> Result<(), DisplayError> {
        if self.stages.is_empty() {
            return draw(output);
        }
        let size = output.size().at_least_one_pixel();
        self.inputs.retain(|input| input.size == size);
        while self.inputs.len() < self.stages.len() {
            self.inputs.push(SampledOffscreen::new(&self.gl, size)?);
        }

        draw(&mut self.inputs[0].target()?)?;
        for (index, stage) in self.stages.iter_mut().enumerate() {
            let rendered_frame = &self.inputs[index].texture;
            match self.inputs.get(index + 1) {
                Some(next_input) => stage.apply(rendered_frame, &mut next_input.target()?)?,
                None => stage.apply(rendered_frame, output)?,
            }
        }
        Ok(())
    }
}
