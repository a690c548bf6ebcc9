//! The files of a FOM's modules.

use std::fs;
use std::path::{Path, PathBuf};

use crate::hla::fom_modules::in_loading_order;

fn write_module(folder: &Path, name: &str, dependency: &str) -> PathBuf {
    let text = format!(
        "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2010'><modelIdentification>
           <name>{name}</name>
           <reference><type>Dependency</type><identification>{dependency}</identification></reference>
         </modelIdentification></objectModel>"
    );
    let path = folder.join(name);
    fs::write(&path, text).unwrap();
    path
}

#[test]
fn module_follows_what_it_depends_on_and_a_circle_keeps_its_order() {
    let folder = tempfile::tempdir().unwrap();
    let module = |name, dependency| write_module(folder.path(), name, dependency);
    let [top, middle, base] =
        [module("top", "middle"), module("middle", "base"), module("base", "")];
    let ordered = in_loading_order(&[top.clone(), base.clone(), middle.clone()]).unwrap();
    assert_eq!(ordered, [base, middle, top]);

    let circle = [module("egg", "hen"), module("hen", "egg")];
    assert_eq!(in_loading_order(&circle).unwrap(), circle);
}

#[test]
fn file_that_is_no_module_is_refused_by_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.fed");
    let cases = [
        ("(FED (Federation RPR))", "it is not XML"),
        ("<objectModel DTDversion='1516.2'/>", "not a FOM module of IEEE 1516-2010"),
    ];
    for (text, words) in cases {
        fs::write(&path, text).unwrap();
        let message = in_loading_order(std::slice::from_ref(&path)).unwrap_err();
        assert!(message.contains("old.fed") && message.contains(words), "{message}");
    }
}
