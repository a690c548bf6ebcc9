//! The terrain and the models of a run, and which model each entity has.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ironbird_elevation::{Surroundings, TileIndex};
use ironbird_world::elevation::TileFolder;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::Site;
use ironbird_world::terrain::Terrain;
use tracing::warn;

use super::models::{Model, default_shape, load_model};
use crate::config::{ModelConfig, Scenery, Shape};

/// The terrain and the models, which come from files and so take time to load.
pub(crate) struct Assets {
    pub(crate) scenery: Scenery,
    pub(crate) terrain: Terrain,
    /// The reader of the terrain's real elevation, if it has any.
    pub(crate) elevation: Option<Arc<Surroundings>>,
    models: HashMap<ModelKey, Rc<Model>>,
    /// For each property schema, the index of its type in the scenery.
    type_by_schema: HashMap<u32, usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct ModelKey {
    /// The index in the scenery of the entity's type. `None` stands for an unchanged built-in
    /// model.
    type_index: Option<usize>,
    /// The shape that suits the entity's kind, which counts if the type names no model.
    default_shape: Shape,
}

impl Assets {
    /// Loads what it can. What cannot be loaded gets a warning and a substitute.
    pub(super) fn load(scenery: Scenery, site: &Site) -> Self {
        let mut terrain = Terrain::new(site);
        let mut elevation = None;
        if let Some(folder) = &scenery.tiles {
            match open_elevation(folder, site) {
                Ok(opened) => {
                    terrain = terrain.with_elevation(opened.clone());
                    elevation = Some(opened);
                }
                Err(why) => warn!("{why}; the ground is drawn level"),
            }
        }

        let mut models = HashMap::new();
        let mut type_by_schema = HashMap::new();
        add_models(&mut models, None, &ModelConfig::default());
        for (index, appearance) in scenery.types.iter().enumerate() {
            if appearance.model != ModelConfig::default() {
                add_models(&mut models, Some(index), &appearance.model);
            }
            for &schema in &appearance.schemas {
                type_by_schema.insert(schema, index);
            }
        }
        Self { scenery, terrain, elevation, models, type_by_schema }
    }

    pub(crate) fn model(&self, entity: &EntityState) -> &Rc<Model> {
        let default_shape = default_shape(entity);
        match self.models.get(&ModelKey { type_index: self.type_index(entity), default_shape }) {
            Some(model) => model,
            None => &self.models[&ModelKey { type_index: None, default_shape }],
        }
    }

    /// The name of the entity's type, or of its kind if the scenery has no type for it.
    pub(crate) fn type_name(&self, entity: &EntityState) -> &str {
        match self.type_index(entity) {
            Some(index) => &self.scenery.types[index].name,
            None => entity.kind().name(),
        }
    }

    /// The index in the scenery of an entity's type. A remote entity gets the type that matches
    /// its DIS type most closely, and the last of those that match equally well.
    fn type_index(&self, entity: &EntityState) -> Option<usize> {
        if !entity.id.is_remote() {
            return self.type_by_schema.get(&entity.schema).copied();
        }
        let mut best_index = None;
        let mut best_fields = 0;
        for (index, appearance) in self.scenery.types.iter().enumerate() {
            if let Some(fields) = appearance.matching_dis_fields(&entity.dis_type)
                && fields >= best_fields
            {
                best_index = Some(index);
                best_fields = fields;
            }
        }
        best_index
    }
}

fn open_elevation(folder: &TileFolder, site: &Site) -> Result<Arc<Surroundings>, String> {
    let tile_index = TileIndex::open(&folder.path, site)?;
    // A recording may state any radius.
    let radius_m = folder.radius_m.min(TileFolder::MAX_RADIUS_M);
    Surroundings::new(tile_index, radius_m).map(Arc::new).map_err(|why| why.to_string())
}

/// Adds one type's model for each default shape. A type that names a model has one for all of them.
fn add_models(
    models: &mut HashMap<ModelKey, Rc<Model>>,
    type_index: Option<usize>,
    config: &ModelConfig,
) {
    let mut named_model: Option<Rc<Model>> = None;
    for default_shape in Shape::ALL {
        let model = match &named_model {
            Some(model) => model.clone(),
            None => Rc::new(load_model(config, default_shape)),
        };
        if named_model.is_none() && config.names_a_model() {
            if let Some(why) = &model.load_error {
                warn!("{why}; a placeholder is drawn");
            }
            named_model = Some(model.clone());
        }
        models.insert(ModelKey { type_index, default_shape }, model);
    }
}
