//! The ground and the models of a run, and which model each entity has.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ironbird_elevation::{Catalogue, Surroundings};
use ironbird_world::elevation::TileFolder;
use ironbird_world::entity::EntityState;
use ironbird_world::settings::Site;
use ironbird_world::terrain::Terrain;
use tracing::warn;

use crate::config::{Scenery, Shape};
use crate::model::{Model, usual_shape};

/// The ground and the models. They come from files, and are kept while runs have the same.
pub(crate) struct World {
    pub(crate) scenery: Scenery,
    pub(crate) terrain: Terrain,
    /// The terrain's real elevation, if it has any.
    pub(crate) surroundings: Option<Arc<Surroundings>>,
    /// By a type's place in the scenery, if the entity has one, and the shape that suits its kind.
    models: HashMap<(Option<usize>, Shape), Rc<Model>>,
    types: HashMap<u32, usize>,
}

fn open_tiles(folder: &TileFolder, site: &Site) -> Result<Arc<Surroundings>, String> {
    let catalogue = Catalogue::open(&folder.path, site)?;
    // A recording may state any radius.
    let radius_m = folder.radius_m.min(TileFolder::MAX_RADIUS_M);
    Surroundings::new(catalogue, radius_m).map(Arc::new).map_err(|why| why.to_string())
}

impl World {
    pub(crate) fn load(scenery: Scenery, site: &Site) -> Self {
        let mut terrain = Terrain::new(site);
        let surroundings = scenery.tiles.as_ref().and_then(|folder| {
            open_tiles(folder, site)
                .inspect_err(|why| warn!("{why}; the ground is drawn level"))
                .ok()
        });
        if let Some(surroundings) = &surroundings {
            terrain = terrain.with_elevation(surroundings.clone());
        }
        let mut models = HashMap::new();
        let plain = Shape::ALL.map(|shape| Rc::new(Model::of(&Default::default(), shape)));
        models
            .extend(Shape::ALL.into_iter().zip(plain).map(|(shape, model)| ((None, shape), model)));
        let own = scenery.types.iter().enumerate().filter(|own| own.1.model != Default::default());
        for (place, look) in own {
            let mut last: Option<Rc<Model>> = None;
            for shape in Shape::ALL {
                let is_same = look.model.file.is_some() || look.model.shape.is_some();
                let model = last
                    .clone()
                    .filter(|_| is_same)
                    .unwrap_or_else(|| Model::of(&look.model, shape).into());
                model
                    .trouble
                    .iter()
                    .filter(|_| last.is_none())
                    .for_each(|why| warn!("{why}; a placeholder is drawn"));
                models.insert((Some(place), shape), last.insert(model).clone());
            }
        }
        let schemas = scenery.types.iter().enumerate();
        let types = schemas
            .flat_map(|(place, look)| look.schemas.iter().map(move |&schema| (schema, place)))
            .collect();
        Self { scenery, terrain, surroundings, models, types }
    }

    /// Its type's place in the scenery.
    fn look(&self, entity: &EntityState) -> Option<usize> {
        if !entity.id.is_remote() {
            return self.types.get(&entity.schema).copied();
        }
        let fits = self.scenery.types.iter().map(|look| look.fit(&entity.dis_type));
        fits.enumerate().filter(|own| own.1.is_some()).max_by_key(|own| own.1).map(|own| own.0)
    }

    pub(crate) fn model(&self, entity: &EntityState) -> &Rc<Model> {
        let shape = usual_shape(entity);
        self.models.get(&(self.look(entity), shape)).unwrap_or(&self.models[&(None, shape)])
    }

    pub(crate) fn type_name(&self, entity: &EntityState) -> &str {
        self.look(entity).map_or(entity.kind().name(), |place| &self.scenery.types[place].name)
    }
}
