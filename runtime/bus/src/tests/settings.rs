//! Tests of the settings that clients write and the loop adopts.

use ironbird_world::entity::EntityId;
use ironbird_world::settings::{Camera, Setting};

use super::TestBus;
use crate::*;

#[test]
fn setting_is_read_and_written_past_a_stopped_writer_and_after_a_dead_one() {
    let mut bus = TestBus::new();
    let camera = |view| Camera { entity: EntityId(1), view, ..Camera::default() };
    let other_writer = bus.segment();
    let lock = other_writer.settings(Camera::BLOCK).lock.unwrap();
    let client = bus.client();
    client.write_setting(&camera(1)).unwrap();

    let guard = lock.try_lock().unwrap();
    client.write_setting(&camera(2)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(1));
    let mut journal = client.journal().unwrap();
    bus.step();
    assert_eq!(client.setting::<Camera>(), camera(2));
    let mut adoptions = 0;
    while let Some(entry) = journal.read() {
        if matches!(entry.event, JournalEvent::SettingAdopted { block: 0, .. }) {
            adoptions += 1;
        }
    }
    assert_eq!(adoptions, 1);
    drop(guard);

    let die_holding_the_lock = || std::mem::forget(lock.try_lock().unwrap());
    std::thread::scope(|scope| scope.spawn(die_holding_the_lock).join().unwrap());
    client.write_setting(&camera(3)).unwrap();
    assert_eq!(client.setting::<Camera>(), camera(3));
}
