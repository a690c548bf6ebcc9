use std::sync::{Arc, Mutex};

use super::*;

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
fn rig_with(registry: &Registry, count: usize) -> Rig {
    let list = ('a'..).take(count).map(|name| format!("{{ type = '{name}' }},"));
    let keys = format!("trim = true\ncomponents = [{}]", list.collect::<String>());
    Rig::with(100, ["", ""], &[&keys], registry).unwrap()
}

fn add(
    registry: &mut Registry,
    (name, pattern): (&str, &'static str),
    script: impl FnMut(Option<&Packet<'_>>, &mut Context<'_>) -> Handling + Clone + Send + 'static,
) {
    registry.add(name, move |_: toml::Table, setup| {
        setup.subscribe(pattern);
        Ok(Scripted(script.clone()))
    });
}

fn rig_of(
    pattern: &'static str,
    script: impl FnMut(Option<&Packet<'_>>, &mut Context<'_>) -> Handling + Clone + Send + 'static,
) -> Rig {
    let mut registry = Registry::default();
    add(&mut registry, ("a", pattern), script);
    rig_with(&registry, 1)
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
        add(&mut registry, (letter, pattern), move |_, _| {
            order.lock().unwrap().push_str(letter);
            answer
        });
    }
    let mut rig = rig_with(&registry, 3);
    assert_eq!(rig.input(0, "roll", Motion::Position, 1.0), Outcome::Eaten);
    assert_eq!(rig.send(0, &Ping {}), Outcome::Applied);
    assert_eq!(*order.lock().unwrap(), "abac");
    assert_eq!(rig.get("ownship.controls.roll"), 0.0);
}

#[test]
fn components_message_acts_before_the_next_component_runs() {
    let mut registry = Registry::default();
    add(&mut registry, ("a", ""), |_, context| {
        context.send(&input("controls.yaw", 0.5));
        Handling::Ignored
    });
    registry.add("b", |_: toml::Table, setup| {
        let yaw = setup.reading("controls.yaw")?;
        let copy = setup.declare(PropertyInfo::new("copy", Kind::Float, "", ""), 0.0)?;
        Ok(Scripted(move |_: Option<&Packet<'_>>, context: &mut Context<'_>| {
            context.set(copy, context.get(yaw));
            context.set(copy, f64::NAN);
            Handling::Ignored
        }))
    });
    let mut rig = rig_with(&registry, 2);
    rig.fly(1);
    assert_eq!((rig.get("ownship.copy"), rig.simulation.faults()), (0.5, (0, 1)));
    assert_eq!(rig.names(), ["system.input.joystick"]);
}

#[test]
fn component_that_answers_itself_for_ever_is_cut_off_and_counted() {
    let echo = |_: Option<&Packet<'_>>, context: &mut Context<'_>| {
        context.send(&Ping {});
        Handling::Handled
    };
    let mut rig = rig_of("test.*", echo);
    rig.fly(3);
    assert_eq!((rig.get("sim.frame"), rig.simulation.faults().0), (3.0, 3));
}

#[test]
fn panicking_component_is_reported_once_and_the_flight_goes_on() {
    let mut rig = rig_of("*", |_, _| panic!("a plug-in's bug"));
    rig.fly(10);
    assert_eq!(rig.names(), ["system.component.failed"]);
    assert_eq!(rig.get("sim.frame"), 10.0);
}

#[test]
fn component_that_has_panicked_runs_again_after_a_reset_and_a_snapshot_holds_its_state() {
    let mut rig = rig_of("", |_, _| panic!("a plug-in's bug"));
    let sound = super::snapshots::save(&mut rig);
    let failures_in_a_frame = |rig: &mut Rig| {
        rig.fly(1);
        rig.names().iter().filter(|name| *name == "system.component.failed").count()
    };
    assert_eq!(failures_in_a_frame(&mut rig), 1);
    let failed = super::snapshots::save(&mut rig);
    rig.set(EntityId::SIM, "reset", 1.0);
    assert_eq!(failures_in_a_frame(&mut rig), 1);
    for (snapshot, failures) in [(failed, 0), (sound, 1)] {
        rig.simulation.restore(&snapshot, Restoring::World).unwrap();
        assert_eq!(failures_in_a_frame(&mut rig), failures);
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
    registry.add("a", |_: toml::Table, setup| Ok(Damper(setup.output("surfaces.rudder_deg")?)));
    let mut rig = rig_with(&registry, 1);
    rig.put("controls.yaw", 0.5);
    rig.fly(100);
    // A gain of -20, with a fifth of the input cubed.
    rig.expect("surfaces.rudder_deg", -20.0 * (0.8 * 0.5 + 0.2 * 0.125) + 1.0, 1e-9);
}

#[test]
fn component_can_remove_its_own_entity() {
    let mut rig = rig_of("", |_, context| {
        context.send(&RemoveEntity { entity: context.entity.id });
        Handling::Ignored
    });
    rig.fly(2);
    assert_eq!(rig.names(), ["entity.remove", "entity.removed"]);
}

#[test]
fn property_with_no_ends_stands_still_at_a_rate_of_zero() {
    let mut registry = Registry::default();
    registry.add("a", |_: toml::Table, setup| {
        let info = PropertyInfo::new("knob.turns", Kind::Float, "", "");
        setup.declare(info.writable(f64::MIN, f64::MAX), 0.0)?;
        Ok(Scripted(|_: Option<&Packet<'_>>, _: &mut Context<'_>| Handling::Ignored))
    });
    let mut rig = rig_with(&registry, 1);
    for rate in [1.0, 0.0] {
        let turning = Joystick { motion: Some(Motion::Rate), ..input("knob.turns", rate) };
        assert_eq!(rig.send(0, &turning), Outcome::Applied);
    }
    rig.fly(1);
    assert_eq!(rig.get("ownship.knob.turns"), 0.0);
}
