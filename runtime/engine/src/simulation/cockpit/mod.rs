//! The cockpit: inputs from devices, who may give them, and cockpit agreement.
//!
//! At the start, and after a reset, a restore or a trim, the levers and switches that stay where they
//! are put are compared with the simulation. The run is frozen for that check, which either ends at
//! once or lasts until they agree. Afterwards each control takes the position of its lever.

pub(crate) mod config;
mod inputs;

use config::CockpitConfig;
use ironbird_flight::values::{Handle, LayoutBuilder};
use ironbird_world::entity::EntityId;
use ironbird_world::message::Disagreement;
use ironbird_world::property::{Kind, PropertyInfo, PropertyName};
use ironbird_world::role::Roles;

use super::entities::Entities;
use super::outbox::Outbox;
use super::properties::control::{Control, Lever};
use super::properties::table::PropertyTable;
use super::properties::typed_handle::TypedHandle;

/// What a snapshot holds of a wait for the cockpit. An older snapshot holds neither field.
pub(crate) struct CockpitState {
    pub(crate) awaited_slots: Option<u64>,
    pub(crate) stays_frozen: Option<bool>,
}

pub(crate) struct Cockpit {
    config: CockpitConfig,
    /// Who may drive which groups of functions.
    roles: Roles,
    /// A bit for each client slot whose devices have not yet been read.
    awaited_slots: u64,
    /// Whether the run is to stay frozen when the wait is over.
    stays_frozen: bool,
    frozen: TypedHandle<bool>,
    waiting: TypedHandle<bool>,
    lamp_test: TypedHandle<bool>,
}

/// `wanted` is the simulation's value, or `None` if the lever has come to agree.
fn disagreement(
    entity: EntityId,
    property: PropertyName,
    lever: &Lever,
    wanted: Option<f64>,
    waiting: bool,
) -> Disagreement {
    let source = lever.source;
    Disagreement {
        entity,
        property,
        seat: source.client.seat(),
        device: source.device,
        control: source.control,
        position: lever.position,
        wanted,
        waiting,
    }
}

/// Visits every control that a reset brings back, with its entity and its value.
fn visit_controls(
    sim: &mut PropertyTable,
    entities: &mut Entities,
    mut visit: impl FnMut(EntityId, &mut Control, &mut f64),
) {
    let mut visit_table = |id: EntityId, table: &mut PropertyTable| {
        let reset_range = table.reset_range();
        let table = table.split_mut();
        for control in table
            .controls
            .iter_mut()
            .filter(|control| reset_range.contains(&control.handle.index()))
        {
            let value = &mut table.values[control.handle];
            visit(id, control, value);
        }
    };
    for entity in entities.all_mut() {
        visit_table(entity.id(), entity.properties_mut());
    }
    visit_table(EntityId::SIM, sim);
}

impl Cockpit {
    /// Declares the `sim.cockpit.*` properties. `frozen` is the clock's switch.
    pub(crate) fn new(frozen: TypedHandle<bool>, builder: &mut LayoutBuilder) -> Self {
        let waiting = PropertyInfo::new(
            "cockpit.waiting",
            Kind::Bool,
            "",
            "Whether the run is frozen until the physical levers and switches agree with it",
        );
        Self {
            config: CockpitConfig::default(),
            roles: Roles::default(),
            awaited_slots: 0,
            stays_frozen: false,
            frozen,
            waiting: TypedHandle::declare(builder, waiting, false),
            lamp_test: TypedHandle::declare_switch(
                builder,
                "cockpit.lamp_test",
                "While this is on, serial boards light their outputs one by one",
            ),
        }
    }

    pub(crate) fn configure(&mut self, config: CockpitConfig) {
        self.config = config;
    }

    pub(crate) fn set_roles(&mut self, roles: Roles) {
        self.roles = roles;
    }

    fn is_waiting(&self, sim: &PropertyTable) -> bool {
        sim.get(self.waiting)
    }

    /// Freezes the run for a check. From now until the wait ends, latched levers move nothing.
    pub(crate) fn begin_wait(&mut self, sim: &mut PropertyTable) {
        if !self.is_waiting(sim) {
            self.stays_frozen = sim.get(self.frozen);
        }
        sim.set(self.waiting, true);
        sim.set(self.frozen, true);
    }

    /// Gives up a wait, and leaves the controls as they are.
    pub(crate) fn cancel_wait(&self, sim: &mut PropertyTable) {
        sim.set(self.waiting, false);
    }

    /// Begins a wait, and ends it at once if it can.
    pub(crate) fn require_agreement(
        &mut self,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        self.begin_wait(sim);
        self.check_agreement(sim, entities, outbox);
    }

    /// Call this after a trim has moved the controls of the entity `id`. It waits for the levers as a
    /// reset does, or else gives the controls to them.
    pub(crate) fn reconcile_after_trim(
        &mut self,
        id: EntityId,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        if self.config.waits_for_agreement() {
            self.require_agreement(sim, entities, outbox);
        } else if let Some(entity) = entities.get_mut(id) {
            entity.properties_mut().follow_levers();
        }
    }

    /// During a wait: announces the levers that have come to disagree or to agree, and ends the wait
    /// if it can.
    pub(crate) fn check_agreement(
        &self,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        if !self.is_waiting(sim) {
            return;
        }
        let waits = self.config.waits_for_agreement();
        let mut all_agree = self.awaited_slots == 0;
        visit_controls(sim, entities, |entity, control, &mut wanted| {
            let latched_index = control.latched_lever_index();
            for (index, lever) in control.levers.iter_mut().enumerate() {
                let Some(lever) = lever else { continue };
                let disagrees = latched_index == Some(index)
                    && self.config.disagrees(&control.info, lever.position, wanted);
                all_agree &= !disagrees;
                if disagrees != lever.disagrees {
                    outbox.send(&disagreement(
                        entity,
                        control.info.name,
                        lever,
                        disagrees.then_some(wanted),
                        waits,
                    ));
                }
                lever.disagrees = disagrees && waits;
            }
        });
        if all_agree || !waits {
            sim.set(self.frozen, self.stays_frozen);
            self.end_wait(sim, entities, outbox);
        }
    }

    /// Ends the wait, if there is one. Each control then takes the position of its lever.
    pub(crate) fn end_wait(
        &self,
        sim: &mut PropertyTable,
        entities: &mut Entities,
        outbox: &mut Outbox,
    ) {
        if !self.is_waiting(sim) {
            return;
        }
        sim.set(self.waiting, false);
        visit_controls(sim, entities, |entity, control, value| {
            for lever in control.levers.iter_mut().flatten() {
                if lever.disagrees {
                    lever.disagrees = false;
                    outbox.send(&disagreement(entity, control.info.name, lever, None, false));
                }
            }
            control.give_to_latched_lever();
            control.follow_lever(value);
        });
    }

    /// The properties that keep their present values when the world is restored.
    pub(crate) fn handles_kept_by_restore(&self) -> impl Iterator<Item = Handle> + use<> {
        [self.waiting.untyped(), self.lamp_test.untyped()].into_iter()
    }

    pub(crate) fn snapshot(&self, sim: &PropertyTable) -> CockpitState {
        CockpitState {
            awaited_slots: Some(self.awaited_slots),
            stays_frozen: self.is_waiting(sim).then_some(self.stays_frozen),
        }
    }

    /// Takes over a snapshot's wait, which belongs to that snapshot's own clients.
    pub(crate) fn restore(&mut self, saved: &CockpitState) {
        self.awaited_slots = saved.awaited_slots.unwrap_or(0);
        self.stays_frozen = saved.stays_frozen == Some(true);
    }
}
