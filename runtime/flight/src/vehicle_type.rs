//! The physical part of an entity type.

use glam::{DMat3, DVec3};
use indexmap::IndexMap;
use ironbird_world::config::{KeyError, parse_keys, require, require_positive, within};
use ironbird_world::entity::EntityKind;
use ironbird_world::property::PropertyInfo;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Table;

use crate::aerodynamics::Aerodynamics;
use crate::daveml::{Model, ModelKeys, Mounting, Role};
use crate::ground::{Contact, Friction, Undercarriage};
use crate::propulsion::{Drive, Engine};
use crate::resources::{Consumption, Resource, Resources};
use crate::rotors::Rotors;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    FixedWing,
    Multirotor,
    GroundVehicle,
    Ballistic,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Keys {
    /// It decides which other keys there are.
    kind: Kind,
    /// The seven numbers of SISO-REF-010.
    #[serde(default)]
    dis_type: [u16; 7],
    /// Without its resources.
    mass_kg: Option<f64>,
    /// About x, y and z: forward, right and down.
    inertia_kgm2: Option<[f64; 3]>,
    /// In the planes xy, yz and zx.
    #[serde(default)]
    products_kgm2: [f64; 3],
    /// The airspeed at which a fixed wing starts by default.
    #[serde(default)]
    cruise_mps: f64,
    /// Area times drag coefficient, for all but fixed wings.
    #[serde(default)]
    drag_area_m2: f64,
    /// Of a fixed wing, with derivatives per radian.
    aerodynamics: Option<Aerodynamics>,
    /// Of a fixed wing. With `power_w` it is a piston engine, and otherwise a jet.
    engine: Option<Engine>,
    /// Of a multirotor.
    rotors: Option<Rotors>,
    /// Of a ground vehicle.
    drive: Option<Drive>,
    /// Fuel, batteries and stores, by name.
    #[serde(default)]
    resource: IndexMap<String, Resource>,
    /// What the engine draws on.
    consumption: Option<Consumption>,
    /// Up to 8 wheels or feet.
    #[serde(default)]
    contact: IndexMap<String, Contact>,
    /// Up to 32 points that must not touch the ground.
    #[serde(default)]
    strike: IndexMap<String, [f64; 3]>,
    /// For each of `paved`, `wet`, `ice` and `grass`, as shares of the load.
    #[serde(default)]
    friction: IndexMap<String, Friction>,
    /// `aerodynamics`, `propulsion` and `inertia` take the place of the parameters. Any other is a control law.
    #[serde(default)]
    daveml: IndexMap<String, ModelKeys>,
}

/// The keys that not every kind has, and the kinds that have them.
const PARTICULAR: [(&[&str], &[EntityKind]); 10] = {
    use EntityKind::{Ballistic, FixedWing, GroundVehicle, Multirotor};
    [
        (&["aerodynamics"], &[FixedWing]),
        (&["engine"], &[FixedWing]),
        (&["cruise_mps"], &[FixedWing]),
        (&["daveml", "propulsion"], &[FixedWing]),
        (&["rotors"], &[Multirotor]),
        (&["drive"], &[GroundVehicle]),
        (&["drag_area_m2"], &[Multirotor, GroundVehicle, Ballistic]),
        (&["consumption"], &[FixedWing, Multirotor, GroundVehicle]),
        (&["contact"], &[FixedWing, Multirotor, GroundVehicle]),
        (&["friction"], &[FixedWing, Multirotor, GroundVehicle]),
    ]
};

/// What all vehicles of one type have in common.
#[derive(Debug, JsonSchema)]
#[schemars(with = "Keys")]
pub struct VehicleType {
    /// It decides which parameters and properties there are.
    pub kind: EntityKind,
    /// SISO-REF-010 kind, domain, country, category, subcategory, specific and extra.
    pub dis_type: [u16; 7],
    /// The airspeed at which it starts, if it is given none.
    pub cruise_mps: f64,
    pub(crate) mass_kg: f64,
    pub(crate) inertia_kgm2: DVec3,
    pub(crate) products_kgm2: DVec3,
    pub(crate) drag_area_m2: f64,
    pub(crate) aerodynamics: Option<Aerodynamics>,
    pub(crate) engine: Option<Engine>,
    pub(crate) rotors: Option<Rotors>,
    pub(crate) drive: Option<Drive>,
    pub(crate) resources: Resources,
    pub(crate) undercarriage: Undercarriage,
    models: Vec<Mounting>,
}

/// The tensor, from the moments and the products in the planes xy, yz and zx.
pub(crate) fn inertia_tensor(moments: DVec3, products: DVec3) -> DMat3 {
    let [xy, yz, zx] = (-products).into();
    DMat3::from_cols_array(&[moments.x, xy, zx, xy, moments.y, yz, zx, yz, moments.z])
}

impl Keys {
    fn kind(&self, table: &Table) -> Result<EntityKind, KeyError> {
        let kind = match self.kind {
            Kind::FixedWing => EntityKind::FixedWing,
            Kind::Multirotor => EntityKind::Multirotor,
            Kind::GroundVehicle => EntityKind::GroundVehicle,
            Kind::Ballistic => EntityKind::Ballistic,
        };
        for (key, kinds) in PARTICULAR.into_iter().filter(|(_, kinds)| !kinds.contains(&kind)) {
            let top = table.get(key[0]);
            if key[1..].iter().fold(top, |outer, level| outer?.get(level)).is_some() {
                let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
                let (name, own, kinds) = (key.join("."), kind.name(), kinds.join(" or "));
                let message = format!("`{name}` is for the kind {kinds}, and this type's is {own}");
                return Err(KeyError::here(message).within(key));
            }
        }
        Ok(kind)
    }

    fn check_complete(&self, kind: EntityKind) -> Result<(), KeyError> {
        let modelled = |name| self.daveml.contains_key(name);
        let weighed = self.mass_kg.is_some() && self.inertia_kgm2.is_some();
        let lacking = match kind {
            _ if !weighed && !modelled("inertia") => {
                "`mass_kg` and `inertia_kgm2`, or [daveml.inertia]"
            }
            EntityKind::FixedWing if self.aerodynamics.is_none() && !modelled("aerodynamics") => {
                "[aerodynamics] or [daveml.aerodynamics]"
            }
            EntityKind::Multirotor if self.rotors.is_none() => "[rotors]",
            EntityKind::GroundVehicle if self.contact.len() < 3 => "at least three [contact.NAME]",
            _ if self.drive.is_some() && !self.contact.values().any(|contact| contact.driven) => {
                "a contact that is `driven`, for its [drive]"
            }
            _ => return Ok(()),
        };
        Err(KeyError::at("kind", format!("a type of the kind {} needs {lacking}", kind.name())))
    }

    fn check_numbers(&mut self) -> Result<(), KeyError> {
        require_positive("mass_kg", self.mass_kg.unwrap_or(1.0))?;
        let moments = self.inertia_kgm2.unwrap_or([f64::MAX.cbrt(); 3]);
        moments.into_iter().try_for_each(|moment| require_positive("inertia_kgm2", moment))?;
        if !is_physical(moments.into(), self.products_kgm2.into()) {
            return Err(KeyError::at(
                "products_kgm2",
                "no body has products this large for its moments",
            ));
        }
        require("cruise_mps", self.cruise_mps, 0.0..=10_000.0)?;
        require("drag_area_m2", self.drag_area_m2, 0.0..=1e6)?;
        self.aerodynamics
            .iter()
            .try_for_each(Aerodynamics::check)
            .map_err(within(&["aerodynamics"]))?;
        self.engine.iter().try_for_each(Engine::check).map_err(within(&["engine"]))?;
        self.drive.iter().try_for_each(Drive::check).map_err(within(&["drive"]))?;
        self.rotors.iter_mut().try_for_each(Rotors::prepare).map_err(within(&["rotors"]))
    }
}

/// Whether the tensor is positive definite.
pub(crate) fn is_physical(moments: DVec3, products: DVec3) -> bool {
    moments.x > 0.0
        && moments.x * moments.y > products.x * products.x
        && inertia_tensor(moments, products).determinant() > 0.0
}

impl VehicleType {
    /// Each `[daveml.NAME]` of the dynamics, and the keys whose place it takes.
    pub const REPLACED: [(&str, &[&str]); 3] = [
        ("aerodynamics", &["aerodynamics", "drag_area_m2"]),
        ("propulsion", &["engine"]),
        ("inertia", &["mass_kg", "inertia_kgm2", "products_kgm2"]),
    ];

    /// Reads a type whose inheritance has been resolved. The table may also have had the keys
    /// `taken`. `read` gives the model in the `file` of a `[daveml.NAME]`.
    pub fn new(
        table: Table,
        taken: &[&str],
        mut read: impl FnMut(&str) -> Result<Model, String>,
    ) -> Result<Self, KeyError> {
        if !table.contains_key("kind") {
            return Err(KeyError::here(
                "a type needs a `parent` to inherit from, or a `kind`: fixed_wing, multirotor, \
         ground_vehicle or ballistic",
            ));
        }
        let mut keys: Keys = parse_keys(table.clone(), taken)?;
        let kind = keys.kind(&table)?;
        keys.check_complete(kind)?;
        for (model, replaced) in
            Self::REPLACED.into_iter().filter(|all| keys.daveml.contains_key(all.0))
        {
            if let Some(key) = replaced.iter().find(|&&key| table.contains_key(key)) {
                let message = format!(
                    "`{key}` has no effect beside [daveml.{model}]; `set` the model's variable"
                );
                return Err(KeyError::at(key, message));
            }
        }
        keys.check_numbers()?;
        let mount = |(name, keys): (String, ModelKeys)| {
            let fault = |why| KeyError::at("file", why).within(&["daveml", &name]);
            let model = read(&keys.file).map_err(fault)?;
            let section = ["daveml", &name];
            let mounting = Mounting::new(&name, keys, model).map_err(within(&section))?;
            if Self::REPLACED.iter().all(|part| part.0 != name) {
                mounting.check_is_law().map_err(within(&section))?;
            }
            Ok(mounting)
        };
        Ok(Self {
            kind,
            dis_type: keys.dis_type,
            cruise_mps: keys.cruise_mps,
            mass_kg: keys.mass_kg.unwrap_or(0.0),
            inertia_kgm2: keys.inertia_kgm2.unwrap_or_default().into(),
            products_kgm2: keys.products_kgm2.into(),
            drag_area_m2: keys.drag_area_m2,
            aerodynamics: keys.aerodynamics,
            engine: keys.engine,
            rotors: keys.rotors,
            drive: keys.drive,
            resources: Resources::new(&keys.resource, keys.consumption.as_ref())?,
            undercarriage: Undercarriage::new(&keys.contact, &keys.strike, &keys.friction)?,
            models: keys.daveml.into_iter().map(mount).collect::<Result<_, KeyError>>()?,
        })
    }

    /// The properties that follow the signals, each with its value at the start.
    pub fn resources(&self) -> &[(PropertyInfo, f64)] {
        &self.resources.properties
    }

    /// The share of its fuel or charge that a vehicle with these values has left.
    pub fn share_left(&self, values: &[f64]) -> f64 {
        self.resources.share_left(values)
    }

    /// Whether any of its gear can be raised.
    pub fn retracts(&self) -> bool {
        self.undercarriage.retracts()
    }

    /// The model of a `[daveml.NAME]`.
    pub fn model(&self, name: &str) -> Option<&Mounting> {
        self.models.iter().find(|mounting| mounting.name == name)
    }

    /// The names of its models that are not part of the dynamics.
    pub fn control_laws(&self) -> impl Iterator<Item = &str> {
        let names = self.models.iter().map(|mounting| mounting.name.as_str());
        names.filter(|name| !Self::REPLACED.iter().any(|part| part.0 == *name))
    }

    /// For each model that has them, its name and the inputs that keep their defaults.
    pub fn settings_left(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        let left = self.models.iter().map(|model| (model.name.as_str(), model.settings_left()));
        left.filter(|(_, inputs)| !inputs.is_empty())
    }

    /// For each model of the dynamics that has them, its name and the outputs that nothing reads.
    pub fn unread_outputs(&self) -> impl Iterator<Item = (&str, Vec<&str>)> {
        let roles = [Role::Aerodynamics, Role::Propulsion, Role::Inertia];
        let unread = Self::REPLACED.into_iter().zip(roles);
        let unread =
            unread.filter_map(|((name, _), role)| Some((name, self.model(name)?.unread(role))));
        unread.filter(|(_, outputs)| !outputs.is_empty())
    }
}
