//! Tests of shows as people save them, and of the errors that wrong ones give.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::archive::{from_zip, to_zip};
use super::files::{FileEntry, MAX_DRONES, read_show};
use super::rows;

const CLEAN: &str = "Time [msec],x [m],y [m],z [m],Red,Green,Blue\n\
    0,2.5,-10,0,255,0,7\n\
    250,2.5,-9.75,0.125,1,2,3\n";

#[derive(Clone, Copy)]
struct TestFile<'a> {
    path: &'a str,
    text: &'a str,
}

fn zipped(files: &[TestFile<'_>]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        zip.start_file(file.path, SimpleFileOptions::default()).unwrap();
        zip.write_all(file.text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let clean = rows::read(CLEAN.as_bytes()).unwrap();
    assert_eq!(clean[1].time_ms, 250);
    assert_eq!(clean[1].position_m, [2.5, -9.75, 0.125]);
    assert_eq!(clean[1].light, [1, 2, 3]);

    let with_semicolons = CLEAN.replace(',', ";");
    let (_, body) = CLEAN.split_once('\n').unwrap();
    let reordered = "Blue,Green,Red,z,y,x,Time,Yaw [deg]\n\
        7,0,255,0,-10,2.5,0,90\n\
        3,2,1,0.125,-9.75,2.5,250.0,90";
    for saved in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        with_semicolons.clone(),
        format!("sep=;\n{}", with_semicolons.replace('.', ",")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ", "),
        format!("\"Drone 7, final\",,,,,,\n,,,,,,\n{}", CLEAN.replace('\n', ",,\n\n,,,,,,\n")),
        format!("TIME_MSEC,X_m,y_m,z_m,red,green,blue\n{body}"),
        format!("\u{feff}{body}"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        reordered.into(),
    ] {
        assert_eq!(rows::read(saved.as_bytes()).as_ref(), Ok(&clean), "{saved}");
    }
    assert_eq!(rows::read(b"0,1,2,3").unwrap()[0].light, [255; 3]);
}

/// Asserts that a show whose second drone has this text gives an error that starts as `expected`.
#[track_caller]
fn assert_error(text: &str, expected: &str) {
    let files =
        [TestFile { path: "Drone 1.csv", text: CLEAN }, TestFile { path: "Drone 2.csv", text }];
    let error = from_zip(&zipped(&files)).unwrap_err();
    assert!(error.starts_with(&format!("Drone 2.csv: {expected}")), "{error}");
}

#[test]
fn an_error_names_its_row_and_its_cause() {
    assert_error(
        &format!("{CLEAN}\n100,0,0,0,0,0,0"),
        "row 5: time runs backwards, from 250 ms to 100 ms",
    );
    assert_error(
        &CLEAN.replace('\n', "\r\n").replace("-9.75", "NaN"),
        "row 3: `y [m]` is `NaN`, which is not a finite number",
    );
    assert_error(&format!("{CLEAN}500,1,2"), "row 4: `z [m]` is missing");
    assert_error(&format!("{CLEAN}250,0,0,0,0,0,0"), "row 4: the time 250 ms comes twice");
    assert_error(&CLEAN.replace('.', ","), "row 2: it has 8 cells");
    assert_error(
        &CLEAN.replace("2.5", "\"2,5\""),
        "row 2: `x [m]` is `2,5`; save it with a decimal point",
    );
    assert_error(
        &CLEAN.replace("[msec]", "[s]"),
        "row 1: the column `Time [s]` is not in the unit",
    );
    assert_error(&CLEAN.replace("z [m]", "height"), "row 1: the header lacks the column `z [m]`");
    assert_error(&CLEAN.replace("255", "256"), "row 2: `Red` is 256, and must be from 0 to 255");
    assert_error(CLEAN.lines().next().unwrap(), "it is empty");
}

#[test]
fn a_zip_is_sorted_naturally_without_its_hidden_files_and_is_written_back_whole() {
    let drone_10 = TestFile { path: "a/Drone 10.csv", text: CLEAN };
    let resource_fork = TestFile { path: "__MACOSX/a/._Drone 2.csv", text: "\0" };
    let drone_2 = TestFile { path: "a/drone 2.CSV", text: CLEAN };
    let notes = TestFile { path: "a/notes.txt", text: "x" };
    let lock_file = TestFile { path: "a/~$x.csv", text: "" };
    let show = from_zip(&zipped(&[drone_10, resource_fork, drone_2, notes, lock_file])).unwrap();
    let names: Vec<_> = show.tracks.iter().map(|track| &*track.name).collect();
    assert_eq!(names, ["drone 2", "Drone 10"]);
    assert_eq!(from_zip(&to_zip(&show).unwrap()), Ok(show));

    let error = from_zip(&zipped(&[notes, lock_file])).unwrap_err();
    assert!(error.contains("the show is empty"));

    let elsewhere = TestFile { path: "b/Drone 10.csv", text: CLEAN };
    let error = from_zip(&zipped(&[drone_10, elsewhere])).unwrap_err();
    assert!(error.contains("more than one folder"));
}

fn files_of_size(count: usize, size_bytes: u64) -> Vec<FileEntry> {
    (0..count)
        .map(|zip_index| FileEntry { path: format!("{zip_index}.csv"), size_bytes, zip_index })
        .collect()
}

#[test]
fn a_show_past_a_limit_is_refused_before_any_of_it_is_read() {
    let refusal =
        |files| read_show(files, &mut |_, _, _| panic!("it was read"), &mut |_| {}).unwrap_err();
    assert!(refusal(files_of_size(MAX_DRONES + 1, 1)).contains("100000 drones"));
    assert!(refusal(files_of_size(100, 30 << 20)).contains("3000 MiB, and the limit is 2048"));
    assert!(refusal(files_of_size(1, 65 << 20)).contains("64 MiB for one drone"));

    let understated = read_show(files_of_size(1, 10), &mut |_, _, _| Ok(11), &mut |_| {});
    assert!(understated.unwrap_err().contains("longer than its stated size"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn damage_gives_an_error_or_a_show_that_can_be_flown(
        offset in 0..CLEAN.len(),
        inserted in "[-0-9,;.\"e\r\n é]{0,6}",
        removed_bytes in 0..4_usize,
    ) {
        let rest = &CLEAN[CLEAN.len().min(offset + removed_bytes)..];
        let text = [&CLEAN[..offset], &inserted, rest].concat();
        if let Ok(keyframes) = rows::read(text.as_bytes()) {
            prop_assert!(!keyframes.is_empty());
            prop_assert!(keyframes.is_sorted_by(|a, b| a.time_ms < b.time_ms));
            let mut coordinates_m = keyframes.iter().flat_map(|keyframe| keyframe.position_m);
            prop_assert!(coordinates_m.all(|coordinate_m| coordinate_m.abs() <= 1e4));
        }
    }
}
