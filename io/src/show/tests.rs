use proptest::prelude::*;

use super::*;

const CLEAN: &str = "Time [msec],x [m],y [m],z [m],Red,Green,Blue\n0,2.5,-10,0,255,0,7\n250,2.5,-9.75,0.125,1,2,3\n";

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let clean = rows::read(CLEAN.as_bytes()).unwrap();
    assert_eq!(
        (clean[1].time_ms, clean[1].position_m, clean[1].light),
        (250, [2.5, -9.75, 0.125], [1, 2, 3])
    );
    let (semicolons, body) = (CLEAN.replace(',', ";"), CLEAN.split_once('\n').unwrap().1);
    for saved in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        semicolons.clone(),
        format!("sep=;\n{}", semicolons.replace('.', ",")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ", "),
        format!("\"Drone 7, final\",,,,,,\n,,,,,,\n{}", CLEAN.replace('\n', ",,\n\n,,,,,,\n")),
        format!("TIME_MSEC,X_m,y_m,z_m,red,green,blue\n{body}"),
        format!("\u{feff}{body}"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        "Blue,Green,Red,z,y,x,Time,Yaw [deg]\n7,0,255,0,-10,2.5,0,90\n3,2,1,0.125,-9.75,2.5,250.0,90".into(),
    ] {
        assert_eq!(rows::read(saved.as_bytes()).as_ref(), Ok(&clean), "{saved}");
    }
    assert_eq!(rows::read(b"0,1,2,3").unwrap()[0].light, [255; 3]);
}

#[test]
fn a_fault_names_its_row_and_its_cause() {
    for (text, wanted) in [
        (format!("{CLEAN}\n100,0,0,0,0,0,0"), "row 5: time runs backwards, from 250 ms to 100 ms"),
        (
            CLEAN.replace('\n', "\r\n").replace("-9.75", "NaN"),
            "row 3: `y [m]` is `NaN`, which is not a finite number",
        ),
        (format!("{CLEAN}500,1,2"), "row 4: `z [m]` is missing"),
        (format!("{CLEAN}250,0,0,0,0,0,0"), "row 4: the time 250 ms comes twice"),
        (CLEAN.replace('.', ","), "row 2: it has 8 cells"),
        (CLEAN.replace("2.5", "\"2,5\""), "row 2: `x [m]` is `2,5`; save it with a decimal point"),
        (CLEAN.replace("[msec]", "[s]"), "row 1: the column `Time [s]` is not in the unit"),
        (CLEAN.replace("z [m]", "height"), "row 1: the header lacks the column `z [m]`"),
        (CLEAN.replace("255", "256"), "row 2: `Red` is 256, and must be from 0 to 255"),
        (CLEAN.lines().next().unwrap().into(), "it is empty"),
    ] {
        let why = from_zip(&zipped(&[("Drone 1.csv", CLEAN), ("Drone 2.csv", &text)])).unwrap_err();
        assert!(why.starts_with(&format!("Drone 2.csv: {wanted}")), "{why}");
    }
}

#[test]
fn a_zip_is_sorted_naturally_without_its_litter_and_is_written_back_whole() {
    let files = [
        ("a/Drone 10.csv", CLEAN),
        ("__MACOSX/a/._Drone 2.csv", "\0"),
        ("a/drone 2.CSV", CLEAN),
        ("a/notes.txt", "x"),
        ("a/~$x.csv", ""),
    ];
    let show = from_zip(&zipped(&files)).unwrap();
    assert_eq!(
        show.tracks.iter().map(|track| &*track.name).collect::<Vec<_>>(),
        ["drone 2", "Drone 10"]
    );
    assert_eq!(from_zip(&to_zip(&show).unwrap()), Ok(show));
    assert!(from_zip(&zipped(&files[3..])).unwrap_err().contains("the show is empty"));
    assert!(
        from_zip(&zipped(&[files[0], ("b/Drone 10.csv", CLEAN)]))
            .unwrap_err()
            .contains("more than one folder")
    );
}

#[test]
fn a_show_past_a_limit_is_refused_before_any_of_it_is_read() {
    let refusal = |count, bytes| {
        let entries =
            (0..count).map(|index| Entry { path: format!("{index}.csv"), bytes, index }).collect();
        gather(entries, &mut |_, _, _| panic!("it was read"), &mut |_| {}).unwrap_err()
    };
    assert!(refusal(MOST_DRONES + 1, 1).contains("100000 drones"));
    assert!(refusal(100, 30 << 20).contains("3000 MiB, and the limit is 2048"));
    assert!(refusal(1, 65 << 20).contains("64 MiB for one drone"));
    let understated = vec![Entry { path: "a.csv".into(), bytes: 10, index: 0 }];
    let refusal = gather(understated, &mut |_, _, _| Ok(11), &mut |_| {}).unwrap_err();
    assert!(refusal.contains("longer than its stated size"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn damage_gives_an_error_or_a_show_that_can_be_flown(place in 0..CLEAN.len(), damage in "[-0-9,;.\"e\r\n é]{0,6}", cut in 0..4_usize) {
        let text = [&CLEAN[..place], &damage, &CLEAN[CLEAN.len().min(place + cut)..]].concat();
        if let Ok(knots) = rows::read(text.as_bytes()) {
            prop_assert!(!knots.is_empty() && knots.is_sorted_by(|a, b| a.time_ms < b.time_ms));
            prop_assert!(knots.iter().all(|knot| knot.position_m.iter().all(|along| along.abs() <= 1e4)));
        }
    }
}
