//! What components can do, and what the loop does about their faults.

use std::sync::{Arc, Mutex};

use ironbird_flight::values::{Output, Reading};
use ironbird_flight::{LoadContext, LoadModel, Loads};

use super::harness::*;
use crate::simulation::component::{Component, context::Context};
use crate::simulation::entities::entity_type::EntityType;
use crate::simulation::outbox::Faults;

ironbird_world::message! {
    struct Ping = "test.ping" {}
}

/// A component made of a function, which gets `None` for a step.
struct Scripted<F>(F);

impl<F: FnMut(Option<&Packet<'_>>, &mut Context<'_>) -> Handling + Send> Component for Scripted<F> {
    fn step(&mut self, context: &mut Context<'_>) {
        self.0(None, context);
    }

    fn handle(&mut self, packet: &Packet<'_>, context: &mut Context<'_>) -> Handling {
        self.0(Some(packet), context)
    }
}

/// A trimmed trainer with the components `a`, `b` and so on of this registry.
fn harness_with(registry: &Registry, count: usize) -> Harness {
    let list = ('a'..).take(count).map(|name| format!("{{ type = '{name}' }},"));
    let keys = format!("trim = true\ncomponents = [{}]", list.collect::<String>());
    Harness::try_new(100, "", "", &[&keys], registry).unwrap()
}

fn add_scripted(
    registry: &mut Registry,
    name: &str,
    pattern: &'static str,
    script: impl FnMut(Option<&Packet<'_>>, &mut Context<'_>) -> Handling + Clone + Send + 'static,
) {
    registry.add_component(name, move |_: toml::Table, setup| {
        setup.subscribe(pattern);
        Ok(Scripted(script.clone()))
    });
}

fn harness_of(
    pattern: &'static str,
    script: impl FnMut(Option<&Packet<'_>>, &mut Context<'_>) -> Handling + Clone + Send + 'static,
) -> Harness {
    let mut registry = Registry::default();
    add_scripted(&mut registry, "a", pattern, script);
    harness_with(&registry, 1)
}

#[test]
fn handlers_run_in_order_and_an_eaten_input_reaches_neither_the_next_nor_the_control() {
    let order = Arc::new(Mutex::new(String::new()));
    let mut registry = Registry::default();
    for (letter, pattern, answer) in [
        ("a", "*", Handling::Handled),
        ("b", "system.input.*", Handling::Eaten),
        ("c", "*", Handling::Ignored),
    ] {
        let order = order.clone();
        add_scripted(&mut registry, letter, pattern, move |_, _| {
            order.lock().unwrap().push_str(letter);
            answer
        });
    }
    let mut harness = harness_with(&registry, 3);
    assert_eq!(harness.input(0, "roll", Motion::Position, 1.0), Outcome::Eaten);
    assert_eq!(harness.send(0, &Ping {}), Outcome::Applied);
    assert_eq!(*order.lock().unwrap(), "abac");
    assert_eq!(harness.get("ownship.controls.roll"), 0.0);
}

#[test]
fn components_message_acts_before_the_next_component_runs() {
    let mut registry = Registry::default();
    add_scripted(&mut registry, "a", "", |_, context| {
        context.send(&input("controls.yaw", 0.5));
        Handling::Ignored
    });
    registry.add_component("b", |_: toml::Table, setup| {
        let yaw = setup.reading("controls.yaw")?;
        let copy = setup.declare(PropertyInfo::new("copy", Kind::Float, "", ""), 0.0)?;
        Ok(Scripted(move |_: Option<&Packet<'_>>, context: &mut Context<'_>| {
            context.set(copy, context.get(yaw));
            context.set(copy, f64::NAN);
            Handling::Ignored
        }))
    });
    let mut harness = harness_with(&registry, 2);
    harness.fly(1);
    assert_eq!(harness.get("ownship.copy"), 0.5);
    assert_eq!(harness.simulation.faults(), Faults { messages_dropped: 0, writes_refused: 1 });
    assert_eq!(harness.take_raised_names(), ["system.input.joystick"]);
}

#[test]
fn component_that_answers_itself_for_ever_is_cut_off_and_counted() {
    let echo = |_: Option<&Packet<'_>>, context: &mut Context<'_>| {
        context.send(&Ping {});
        Handling::Handled
    };
    let mut harness = harness_of("test.*", echo);
    harness.fly(3);
    assert_eq!(harness.get("sim.frame"), 3.0);
    assert_eq!(harness.simulation.faults().messages_dropped, 3);
}

#[test]
fn panicking_component_is_reported_once_and_the_flight_goes_on() {
    let mut harness = harness_of("*", |_, _| panic!("a plug-in's bug"));
    harness.fly(10);
    assert_eq!(harness.take_raised_names(), ["system.component.failed"]);
    assert_eq!(harness.get("sim.frame"), 10.0);
}

/// A load model that panics once the parking brake is on.
struct Brittle(Reading);

impl LoadModel for Brittle {
    fn loads(&mut self, context: &mut LoadContext<'_>) -> Loads {
        assert!(!context.is_on(self.0), "a plug-in's bug");
        Loads::NONE
    }
}

#[test]
fn panicking_load_model_is_reported_as_a_failure_and_holds_only_its_own_vehicle() {
    let mut registry = Registry::default();

    registry.add_load_model("brittle", |_: toml::Table, setup| {
        Ok(Brittle(setup.reading("controls.parking_brake")?))
    });
    let mut simulation =
        Scenario { entities: &["trim = true"], ..Scenario::EMPTY }.build(&registry).unwrap();
    let mut keys: toml::Table =
        include_str!("../../../../../configs/types/trainer.toml").parse().unwrap();
    keys.extend("loads = [{ type = 'brittle' }]".parse::<toml::Table>().unwrap());
    let brittle = EntityType::new(keys, |_| unreachable!()).unwrap();
    let type_index = simulation.add_type("brittle", brittle, &registry).unwrap();
    let config = parse_text("type = 'brittle'\ntrim = true").unwrap();
    simulation.add_entity("other", &config, type_index, &Default::default(), &registry).unwrap();

    let mut harness = Harness::of(simulation);
    harness.set(EntityId(2), "controls.parking_brake", 1.0);
    harness.fly(10);
    assert_eq!(harness.take_raised_names(), ["system.component.failed", "entity.diverged"]);
    assert_eq!(harness.get("other.diverged"), 1.0);
    assert_eq!(harness.get("ownship.diverged"), 0.0);
}

#[test]
fn component_that_has_panicked_runs_again_after_a_reset_and_a_snapshot_holds_its_state() {
    let mut harness = harness_of("", |_, _| panic!("a plug-in's bug"));
    let sound = super::snapshots::save(&harness);
    let failures_in_a_frame = |harness: &mut Harness| {
        harness.fly(1);
        harness.take_raised_names().iter().filter(|name| *name == "system.component.failed").count()
    };
    assert_eq!(failures_in_a_frame(&mut harness), 1);
    let failed = super::snapshots::save(&harness);
    harness.set(EntityId::SIM, "reset", 1.0);
    assert_eq!(failures_in_a_frame(&mut harness), 1);
    for (snapshot, failures) in [(failed, 0), (sound, 1)] {
        harness.simulation.restore(&snapshot, RestoreScope::World).unwrap();
        assert_eq!(failures_in_a_frame(&mut harness), failures);
    }
}

struct Damper(Output);

impl Component for Damper {
    fn control(&mut self, context: &mut Context<'_>) {
        context.set(self.0, context.get(self.0) + 1.0);
    }
}

#[test]
fn component_after_an_actuator_adds_to_its_surface() {
    let mut registry = Registry::default();
    registry.add_component("a", |_: toml::Table, setup| {
        Ok(Damper(setup.output("surfaces.rudder_deg")?))
    });
    let mut harness = harness_with(&registry, 1);
    harness.set_each(&[("controls.yaw", 0.5), ("controls.yaw_trim", 0.0)]);
    harness.fly(100);
    // The actuator has a gain of -22, and cubes a fifth of its input.
    harness.assert_near("surfaces.rudder_deg", -22.0 * (0.8 * 0.5 + 0.2 * 0.125) + 1.0, 1e-9);
}

#[test]
fn component_can_remove_its_own_entity() {
    let mut harness = harness_of("", |_, context| {
        context.send(&RemoveEntity { entity: context.entity.id });
        Handling::Ignored
    });
    harness.fly(2);
    assert_eq!(harness.take_raised_names(), ["entity.remove", "entity.removed"]);
}

#[test]
fn property_with_no_ends_stands_still_at_a_rate_of_zero() {
    let mut registry = Registry::default();
    registry.add_component("a", |_: toml::Table, setup| {
        let info = PropertyInfo::new("knob.turns", Kind::Float, "", "");
        setup.declare(info.writable(f64::MIN, f64::MAX), 0.0)?;
        Ok(Scripted(|_: Option<&Packet<'_>>, _: &mut Context<'_>| Handling::Ignored))
    });
    let mut harness = harness_with(&registry, 1);
    for rate in [1.0, 0.0] {
        let turning = Joystick { motion: Some(Motion::Rate), ..input("knob.turns", rate) };
        assert_eq!(harness.send(0, &turning), Outcome::Applied);
    }
    harness.fly(1);
    assert_eq!(harness.get("ownship.knob.turns"), 0.0);
}
