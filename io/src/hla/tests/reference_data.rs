//! What another codec has encoded, and SISO's own modules, which are in `IRONBIRD_REFERENCE_DATA`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use ironbird_world::remote::Report;
use roxmltree::{Document, Node};

use super::support::{attributes_of, report};
use crate::hla::fom_modules::in_loading_order;
use crate::hla::rpr::entity::{ATTRIBUTES, Attributes, SPATIAL, subscribed_classes};
use crate::hla::rpr::interactions::CLASSES;

fn reference_path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("IRONBIRD_REFERENCE_DATA").unwrap()).join("hla").join(name)
}

/// Each line of the file has a name, a length and the bytes in hexadecimal.
fn vectors() -> BTreeMap<String, Vec<u8>> {
    let mut vectors = BTreeMap::new();
    for line in fs::read_to_string(reference_path("rpr-vectors.txt")).unwrap().lines() {
        let words: Vec<_> = line.split(' ').collect();
        vectors.insert(words[0].into(), hex::decode(words[2]).unwrap());
    }
    vectors
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn spatial_is_discos_for_every_algorithm_with_reference_data() {
    let vectors = vectors();
    for algorithm in 1..=9 {
        let bytes = &vectors[&format!("Spatial{algorithm}")];
        let whole = Report { algorithm, ..report() };
        assert_eq!(&attributes_of(whole)[SPATIAL], bytes, "algorithm {algorithm}");

        let sent_by = |algorithms: &[u8], vector| {
            if algorithms.contains(&algorithm) { vector } else { [0.0; 3] }
        };
        let expected = Report {
            algorithm,
            position_ecef_m: whole.position_ecef_m,
            angles_rad: whole.angles_rad,
            velocity_mps: sent_by(&[2, 3, 4, 5, 6, 7, 8, 9], whole.velocity_mps),
            acceleration_mps2: sent_by(&[4, 5, 8, 9], whole.acceleration_mps2),
            rates_radps: sent_by(&[3, 4, 7, 8], whole.rates_radps),
            ..Report::default()
        };
        let mut attributes = Attributes::default();
        attributes.take(SPATIAL, bytes).unwrap();
        assert_eq!(attributes.report, expected);
    }
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn type_identifier_and_marking_are_discos_with_reference_data() {
    let vectors = vectors();
    let encoded = attributes_of(report());
    let mut attributes = Attributes::default();
    for name in ["EntityType", "EntityIdentifier", "Marking"] {
        assert_eq!(encoded[name], vectors[name], "{name}");
        attributes.take(name, &vectors[name]).unwrap();
    }
    let Report { dis_type, address, marking, .. } = report();
    assert_eq!(attributes.report, Report { dis_type, address, marking, ..Report::default() });
}

fn module_paths() -> Vec<PathBuf> {
    let entries = fs::read_dir(reference_path("rpr2")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "xml"));
    paths.sort();
    paths
}

fn name_of<'a>(node: Node<'a, 'a>) -> Option<&'a str> {
    node.children().find(|child| child.has_tag_name("name"))?.text()
}

/// Every class, attribute and parameter of SISO's modules, each after the classes that lead to it.
fn names_in_the_fom() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for path in module_paths() {
        let text = fs::read_to_string(path).unwrap();
        let document = Document::parse(&text).unwrap();
        for node in document.descendants().filter(|node| name_of(*node).is_some()) {
            let mut levels: Vec<_> = node.ancestors().filter_map(name_of).collect();
            levels.reverse();
            names.insert(levels.join("."));
        }
    }
    names
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn every_declared_name_is_in_sisos_modules_with_reference_data() {
    let names = names_in_the_fom();
    let objects = subscribed_classes().map(|class| (class, ATTRIBUTES));
    let interactions = CLASSES.map(|class| (class.name, class.parameters));
    for (class, members) in objects.chain(interactions) {
        assert!(names.contains(class), "{class}");
        for member in members {
            let mut owners = std::iter::successors(Some(class), |class| {
                class.rsplit_once('.').map(|(parent, _)| parent)
            });
            let is_inherited = owners.any(|owner| names.contains(&format!("{owner}.{member}")));
            assert!(is_inherited, "{class}.{member}");
        }
    }
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn sisos_modules_are_put_in_the_order_that_openrti_needs_with_reference_data() {
    let ordered = in_loading_order(&module_paths()).unwrap();
    let place = |module: &str| {
        ordered.iter().position(|path| path.ends_with(format!("RPR-{module}_v2.0.xml"))).unwrap()
    };
    assert!(["Foundation", "Enumerations", "Base", "Physical", "Warfare"].map(place).is_sorted());
}
