//! Cockpit agreement: at the start, a reset, a restore and a trim, the levers and switches that stay where
//! they are put are compared with the simulation.

use ironbird_bus::ClientId;
use ironbird_world::entity::EntityId;
use ironbird_world::message::{Disagreement, Joystick, Motion, Outcome};
use ironbird_world::property::{Kind, PropertyInfo};
use schemars::JsonSchema;
use serde::Deserialize;

use super::control::{Control, Grip, Lever, Source, is_sound};
use super::outbox::Outbox;
use super::stepping::Stepping;
use super::{DECLARED, FROZEN, STEP, Simulation, WAITING};

/// The scenario's `[cockpit]` section.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CockpitConfig {
    /// What is done when levers and switches differ from the simulation.
    agreement: Mode,
    /// The share of its range by which a lever may differ.
    tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Off,
    /// The hardware has its way at once.
    Warn,
    Freeze,
}

impl Default for CockpitConfig {
    fn default() -> Self {
        Self { agreement: Mode::Warn, tolerance: 0.05 }
    }
}

impl CockpitConfig {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<(), ironbird_world::config::KeyError> {
        ironbird_world::config::require("tolerance", self.tolerance, 0.001..=1.0)
    }

    fn is_apart(&self, info: &PropertyInfo, position: f64, wanted: f64) -> bool {
        let span = if info.has_ends() { info.max - info.min } else { wanted.abs() };
        let allowed = if info.kind() == Kind::Float { self.tolerance * span } else { 0.0 };
        self.agreement != Mode::Off && (position - wanted).abs() > allowed
    }
}

/// What the loop knows of a check besides `sim.cockpit.waiting`.
#[derive(Clone, Copy, Default)]
pub(super) struct Agreement {
    pub(super) config: CockpitConfig,
    /// A bit for each seat that has not yet read all its levers.
    pub(super) awaited: u64,
    /// It was frozen before the check, and stays so afterwards.
    pub(super) was_frozen: bool,
}

fn announce(
    outbox: &mut Outbox,
    (entity, info): (EntityId, &PropertyInfo),
    &Lever { source: Source { client, device, control }, position, .. }: &Lever,
    wanted: Option<f64>,
    waiting: bool,
) {
    let (property, seat) = (info.name, client.seat());
    outbox.send(&Disagreement {
        entity,
        property,
        seat,
        device,
        control,
        position,
        wanted,
        waiting,
    });
}

/// Of several levers for one property, only the one that moved last has to agree.
fn latched_rank(control: &Control) -> Option<usize> {
    let rank = control.levers.iter().position(|lever| lever.is_some_and(|lever| lever.latched));
    rank.filter(|_| !control.automatic)
}

impl Simulation {
    /// Takes the scenario's `[cockpit]` section.
    pub fn configure_cockpit(&mut self, config: CockpitConfig) {
        self.agreement.config = config;
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.board.values[WAITING] != 0.0
    }

    /// From now until they agree, latched levers move nothing.
    pub(crate) fn hold_for_cockpit(&mut self) {
        if !self.is_waiting() {
            self.agreement.was_frozen = self.is_frozen();
        }
        [self.board.values[WAITING], self.board.values[FROZEN]] = [1.0; 2];
    }

    /// After a trim has moved an entity's controls: waits for its levers as a reset does, or else lets
    /// them have their way.
    pub(super) fn meet_levers(&mut self, index: usize) {
        if self.agreement.config.agreement == Mode::Freeze {
            self.hold_for_cockpit();
            self.check_cockpit();
        } else {
            self.entities[index].board.follow_levers();
        }
    }

    pub(super) fn await_device(&mut self, client: ClientId, awaited: bool) {
        let bit = 1_u64.wrapping_shl(client.seat().into());
        self.agreement.awaited = self.agreement.awaited & !bit | if awaited { bit } else { 0 };
    }

    /// Visits every control that a reset brings back.
    fn each_control(
        &mut self,
        mut visit: impl FnMut(EntityId, &mut Control, &mut f64, &mut Outbox),
    ) {
        let entities = self.entities.iter_mut().map(|one| (one.state.id, &mut one.board, 0));
        for (id, board, first) in entities.chain([(EntityId::SIM, &mut self.board, DECLARED)]) {
            for control in board.controls.iter_mut().filter(|control| control.slot >= first) {
                let value = &mut board.values[control.slot];
                visit(id, control, value, &mut self.shared.outbox);
            }
        }
    }

    /// Says which levers have come to disagree or to agree, and ends the wait if it can.
    pub(crate) fn check_cockpit(&mut self) {
        if !self.is_waiting() {
            return;
        }
        let config = self.agreement.config;
        let waits = config.agreement == Mode::Freeze;
        let mut agreed = self.agreement.awaited == 0;
        self.each_control(|entity, control, &mut wanted, outbox| {
            let counted = latched_rank(control);
            for (rank, lever) in control.levers.iter_mut().enumerate() {
                let Some(lever) = lever else { continue };
                let apart =
                    counted == Some(rank) && config.is_apart(&control.info, lever.position, wanted);
                agreed &= !apart;
                if std::mem::replace(&mut lever.disagrees, apart && waits) != apart {
                    announce(
                        outbox,
                        (entity, &control.info),
                        lever,
                        apart.then_some(wanted),
                        waits,
                    );
                }
            }
        });
        if agreed || !waits {
            self.board.values[FROZEN] = self.agreement.was_frozen.into();
            self.yield_to_cockpit();
        }
    }

    /// Ends the wait: the levers have their way.
    pub(super) fn yield_to_cockpit(&mut self) {
        self.board.values[WAITING] = 0.0;
        self.each_control(|entity, control, value, outbox| {
            for lever in control.levers.iter_mut().flatten() {
                if std::mem::take(&mut lever.disagrees) {
                    announce(outbox, (entity, &control.info), lever, None, false);
                }
            }
            if let Some(Lever { source, position: amount, safe, .. }) =
                latched_rank(control).and_then(|rank| control.levers[rank])
            {
                let motion = Motion::Position;
                control.holder = Some(Grip {
                    source,
                    motion,
                    amount,
                    safe,
                    stepping: Stepping::default(),
                    repeat: None,
                });
            }
            control.restore(value);
        });
    }

    /// Being let go ends a count of steps, and a wait for the cockpit.
    pub(super) fn unfrozen(&mut self) {
        self.board.values[STEP] = 0.0;
        if self.is_waiting() {
            self.yield_to_cockpit();
        }
    }

    /// A function that is no property is passed on, for components and clients to act on.
    pub(super) fn joystick(
        &mut self,
        client: ClientId,
        input: &Joystick,
    ) -> Result<Outcome, Outcome> {
        let function = (input.group.as_str(), input.function.as_str());
        let (waiting, Agreement { config, was_frozen, .. }) = (self.is_waiting(), self.agreement);
        let Some((control, value)) =
            self.control(input.entity, |info| info.group_and_function() == function)?
        else {
            return Ok(Outcome::Relayed);
        };
        let (device, number) = (input.device.unwrap_or(0), input.control.unwrap_or(0));
        let source = Source { client, device, control: number };
        let is_position = input.motion.is_none_or(|motion| motion == Motion::Position);
        let latched = input.latched == Some(true)
            && is_position
            && control.info.admits(input.value)
            && (input.entity != EntityId::SIM || control.slot >= DECLARED);
        if input.repeat == Some(true) {
            return Ok(control.repeat(source));
        } else if !is_sound(&control.info, input.safe, input.repeat_hz) {
            return Err(Outcome::OutOfRange);
        } else if waiting && is_position && (input.entity, control.slot) == (EntityId::SIM, FROZEN)
        {
            // A pause switch says what follows the wait, and does not end it.
            let mut afterwards = was_frozen.into();
            let outcome = control.input(&mut afterwards, source, input);
            self.agreement.was_frozen = afterwards != 0.0;
            return Ok(outcome);
        } else if latched && waiting {
            // A second lever that only jitters must not become the one that counts.
            let is_second = control.rank_of(source) != latched_rank(control);
            if !(is_second && control.is_still(source, input.value)) {
                control.note(source, input);
            }
            return Ok(Outcome::Applied);
        }
        // A device that comes late is compared when it is first heard.
        let (is_new, wanted) = (latched && control.rank_of(source).is_none(), *value);
        let outcome = control.input(value, source, input);
        if is_new
            && config.is_apart(&control.info, input.value, wanted)
            && let (info, Some(lever)) = (control.info, control.levers[0])
        {
            announce(&mut self.shared.outbox, (input.entity, &info), &lever, Some(wanted), false);
        }
        Ok(outcome)
    }
}
