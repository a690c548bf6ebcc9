//! Tests of compiling and evaluating small DAVE-ML files.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A file with the inputs `x0` to `x4` and the variable `y`, whose line 2 is `body`.
fn file(body: &str) -> String {
    let inputs: String =
        (0..5).map(|n| format!("<variableDef varID='x{n}' units='deg'/>")).collect();
    format!("<DAVEfunc>{inputs}<variableDef varID='y'/>\n{body}</DAVEfunc>")
}

fn calculation(id: &str, math: &str) -> String {
    format!(
        "<variableDef varID='{id}'><calculation><math>{math}</math></calculation></variableDef>"
    )
}

/// Sets the inputs from `x0` on, and returns the variable `output`.
fn evaluate(model: &mut Model, output: &str, inputs: &[f64]) -> f64 {
    for (register, &input) in inputs.iter().enumerate() {
        model.set(Variable(register), input);
    }
    model.evaluate();
    model.get(model.variable(output).unwrap())
}

/// A function of `x0` in the simple form, which holds its own breakpoints and values.
fn curve(attributes: &str, points: &str, values: &str) -> String {
    let input = format!("<independentVarPts varID='x0' {attributes}>{points}</independentVarPts>");
    format!("<function>{input}<dependentVarPts varID='y'>{values}</dependentVarPts></function>")
}

/// A function with an ungridded table, each of whose rows is the inputs and then the value.
fn scattered(dimensions: usize, rows: impl IntoIterator<Item = Vec<f64>>) -> String {
    let inputs: String =
        (0..dimensions).map(|n| format!("<independentVarRef varID='x{n}'/>")).collect();
    let rows: String = rows
        .into_iter()
        .map(|row| {
            format!("<dataPoint>{}</dataPoint>", format!("{row:?}").trim_matches(['[', ']']))
        })
        .collect();
    format!(
        "<function>{inputs}<dependentVarRef varID='y'/><functionDefn><ungriddedTable>{rows}</ungriddedTable></functionDefn></function>"
    )
}

#[test]
fn each_way_of_interpolating_and_extrapolating_gives_its_worked_values() {
    let inputs = [-1.0, 0.0, 0.5, 1.0, 1.5, 3.0];
    let worked = [
        ("", [0.0, 0.0, 0.5, 1.0, 0.5, 0.0]),
        ("extrapolate='min'", [-1.0, 0.0, 0.5, 1.0, 0.5, 0.0]),
        ("extrapolate='both' min='-0.5' max='2.5'", [-0.5, 0.0, 0.5, 1.0, 0.5, -0.5]),
        ("interpolate='discrete'", [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
        ("interpolate='floor'", [0.0, 0.0, 0.0, 1.0, 1.0, 0.0]),
        ("interpolate='ceiling'", [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]),
        ("interpolate='quadraticSpline'", [0.0, 0.0, 0.5, 1.0, 1.0, 0.0]),
        ("interpolate='cubicSpline' extrapolate='max'", [0.0, 0.0, 0.6875, 1.0, 0.6875, -1.0]),
    ];
    for (attributes, expected) in worked {
        let mut model =
            Model::compile(&file(&curve(attributes, "0 1 2", "0, 1,<!-- -->0"))).unwrap();
        let found = inputs.map(|x| evaluate(&mut model, "y", &[x]));
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12),
            "{attributes}: {found:?}"
        );
    }
}

#[test]
fn operators_that_the_published_examples_lack_give_their_worked_values() {
    let worked = [
        ("<root/><degree><cn>3</cn></degree><cn>-8</cn>", -2.0),
        ("<log/><logbase><cn>2</cn></logbase><cn>8</cn>", 3.0),
        ("<csymbol>atan2</csymbol><cn>1</cn><cn>0</cn>", std::f64::consts::FRAC_PI_2),
        ("<lt/><cn>1</cn><cn>2</cn><cn>2</cn>", 0.0),
        ("<rem/><cn type='e-notation'>-7<sep/>1</cn><cn>8</cn>", -6.0),
        ("<xor/><true/><true/><true/>", 1.0),
    ];
    for (math, expected) in worked {
        let mut model =
            Model::compile(&file(&calculation("z", &format!("<apply>{math}</apply>")))).unwrap();
        assert!((evaluate(&mut model, "z", &[]) - expected).abs() < 1e-12, "{math}");
    }
}

#[test]
fn scattered_table_is_held_at_the_nearest_point_of_its_hull() {
    let corners = [[0.0, 0.0, 0.0], [2.0, 0.0, 4.0], [0.0, 2.0, 8.0]];
    let mut model = Model::compile(&file(&scattered(2, corners.map(Vec::from)))).unwrap();
    assert_eq!(
        [[1.0, -5.0], [3.0, 3.0], [-1.0, 9.0]].map(|point| evaluate(&mut model, "y", &point)),
        [2.0, 6.0, 8.0]
    );
}

#[test]
fn scattered_table_in_feet_and_mach_keeps_every_point() {
    let row =
        |n: u32| vec![f64::from(n / 11) * 5000.0, f64::from(n % 11) / 10.0, libm::sin(n.into())];
    let mut model = Model::compile(&file(&scattered(2, (0..99).map(row)))).unwrap();
    assert!(
        (0..99).map(row).all(|row| (evaluate(&mut model, "y", &row[..2]) - row[2]).abs() < 1e-9)
    );
}

#[test]
fn mistake_names_its_line_and_cause() {
    let shot = |signal| {
        format!(
            "<checkData><staticShot><checkOutputs><signal>{signal}<signalValue>1</signalValue></signal></checkOutputs></staticShot></checkData>"
        )
    };
    let mistakes = [
        (
            calculation("z", "<apply><sine/><cn>1</cn></apply>"),
            "operator `sine`; did you mean `sin`?",
        ),
        (
            calculation("z", "<apply><divide/><cn>1</cn></apply>"),
            "`divide` cannot take these 1 operands",
        ),
        (calculation("z", "<ci>X4</ci>"), "variable `X4`; did you mean `x4`?"),
        (calculation("z", "<cn>1,5</cn>"), "`1,5` is not a number"),
        (
            calculation("z", &("<apply><minus/>".repeat(101) + "<pi/>" + &"</apply>".repeat(101))),
            "100 deep",
        ),
        (
            calculation("a", "<ci>b</ci>")
                + &calculation("b", "<ci>c</ci>")
                + &calculation("c", "<ci>b</ci>"),
            "in a circle: ",
        ),
        (calculation("y", "<cn>1</cn>"), "already a variable `y`"),
        (curve("", "0 1 2", "0 1"), "has 2 values, and its breakpoints need 3"),
        (curve("", "0,2 3,5", "0,1 2,5"), "`0,2` may be one number with a decimal comma"),
        (curve("", "-1 0,5, 7", "1 2 3 4"), "`0,5` may be one number"),
        (curve("", "0 1", "0,1 2,5e-1"), "need 2: `0,1` may be one number"),
        (curve("", "0 2 1", "0 1 2"), "each above the one before"),
        (curve("extrapolate='niether'", "0", "0"), "`niether`; did you mean `neither`?"),
        (curve("", "0", "0").repeat(2), "`y` is already computed"),
        (scattered(2, [vec![0.0, 0.0, 1.0], vec![1.0, 1.0]]), "has 2 numbers"),
        (scattered(2, (0..3).map(|n| vec![f64::from(n); 3])), "do not span"),
        (
            shot("<signalName>x0</signalName><signalUnits>grad</signalUnits>"),
            "unknown units `grad`",
        ),
        ("<variableDef varID='&outside;'/>".into(), "unknown entity reference"),
    ];
    for (body, cause) in mistakes {
        let error = Model::compile(&file(&body)).unwrap_err();
        assert!(error.line == 2 && error.message.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn commas_that_can_only_part_numbers_are_taken() {
    for (points, values) in [("0,2", "1,3"), ("0, 2,\n4", "1,3\n5"), ("0,2,4\n6,8", "1,3,5,7,9")] {
        let mut model = Model::compile(&file(&curve("", points, values))).unwrap();
        assert_eq!(evaluate(&mut model, "y", &[1.0]), 2.0, "{points}");
    }
    assert!(Model::compile_recorded(&file(&curve("", "0,2 3,5", "0,1 2,5"))).is_ok());
}

#[test]
fn sign_is_the_standard_one_or_its_opposite_or_is_refused() {
    let direction = |name: &str, attributes: &str| {
        let text = format!("<DAVEfunc><variableDef varID='{name}' {attributes}/></DAVEfunc>");
        Model::compile(&text).unwrap().variables[0].direction().ok()
    };
    for (name, sign, expected) in [
        ("aeroBodyForceCoefficient_X", "AFT", Some(-1.0)),
        ("aeroBodyForceCoefficient_X", "-AFT", Some(1.0)),
        ("totalCoefficientOfDrag", "+AFT", Some(1.0)),
        ("aeroBodyForceCoefficient_Z", "+UP/-DOWN", Some(-1.0)),
        ("aeroBodyMomentCoefficient_Pitch", "positive nose-down", Some(-1.0)),
        ("elevatorDeflection", "TEU", Some(-1.0)),
        ("aileronDeflection", "right wing down", Some(-1.0)),
        ("rudderDeflection", "trailing edge left", Some(1.0)),
        ("bodyMomentOfInertia_Roll", "always", Some(1.0)),
        ("altitudeMsl", "+INCR", Some(1.0)),
        ("aileronDeflection", "TED", None),
        ("thrustBodyForce_X", "UP", None),
    ] {
        assert_eq!(direction(name, &format!("sign='{sign}'")), expected, "{name} {sign}");
    }
    assert_eq!(direction("aeroBodyForceCoefficient_X", "axisSystem='Body'"), Some(1.0));
    assert_eq!(direction("aeroBodyForceCoefficient_X", "axisSystem='stability'"), None);
}

/// If its time grew with the square of its size, this would take hours.
#[test]
fn model_of_sixty_thousand_variables_compiles() {
    let mut body = String::new();
    let mut signals = String::new();
    for n in 0..60_000 {
        body += &format!(
            "<variableDef varID='v{n}'/><breakpointDef bpID='b{n}'><bpVals>0 {}</bpVals></breakpointDef>\
             <function><independentVarRef varID='x0'/><dependentVarRef varID='v{n}'/><functionDefn>\
             <griddedTable><breakpointRefs><bpRef bpID='b{n}'/></breakpointRefs><dataTable>0 1</dataTable>\
             </griddedTable></functionDefn></function>\n",
            n + 1
        );
        signals +=
            &format!("<signal><signalName>v{n}</signalName><signalValue>0</signalValue></signal>");
    }
    body += &format!(
        "<checkData><staticShot><checkOutputs>{signals}</checkOutputs></staticShot></checkData>"
    );
    let mut model = Model::compile(&file(&body)).unwrap();
    assert!((evaluate(&mut model, "v59999", &[600.0]) - 0.01).abs() < 1e-12);
}

#[test]
fn outside_entity_is_never_read() {
    let doctype = format!(
        "<!DOCTYPE DAVEfunc [<!ENTITY outside SYSTEM '{}/Cargo.toml'>]>",
        env!("CARGO_MANIFEST_DIR")
    );
    let error =
        Model::compile(&(doctype + &file("<description>&outside;</description>"))).unwrap_err();
    assert!(error.message.contains("unknown entity reference 'outside'"), "{error}");
}

#[test]
#[ignore = "needs IRONBIRD_REFERENCE_DATA"]
fn every_published_check_case_passes_with_reference_data() {
    let data = std::env::var("IRONBIRD_REFERENCE_DATA").unwrap();
    let mut cases = 0;
    let files = ["daveml", "nasa/models"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(format!("{data}/{folder}")).unwrap());
    for path in files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "dml"))
    {
        let model = Model::compile(&std::fs::read_to_string(&path).unwrap());
        for case in model.unwrap_or_else(|error| panic!("{}:{error}", path.display())).check() {
            assert!(case.mismatches.is_empty(), "{}: {case:?}", path.display());
            cases += 1;
        }
    }
    assert_eq!(cases, 70);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn five_dimensional_grid_reproduces_a_multilinear_function(point in vec(-1.0..4.0_f64, 5)) {
        let exact = |x: &[f64]| x[0] * x[4] + 2.0 * x[1] - 3.0 * x[2] * x[3] * x[0];
        let inputs: String = (0..5)
            .map(|n| format!("<independentVarPts varID='x{n}' extrapolate='both'>0 1 3</independentVarPts>"))
            .collect();
        let node = |index: usize| [81, 27, 9, 3, 1].map(|stride| [0.0, 1.0, 3.0][index / stride % 3]);
        let values: String = (0..243).map(|index| format!("{} ", exact(&node(index)))).collect();
        let body = format!("<function>{inputs}<dependentVarPts varID='y'>{values}</dependentVarPts></function>");
        let mut model = Model::compile(&file(&body)).unwrap();
        prop_assert!((evaluate(&mut model, "y", &point) - exact(&point)).abs() < 1e-9);
    }

    /// Whole coordinates put many points on common circles and planes, as real tables do.
    #[test]
    fn scattered_table_passes_through_its_points_and_reproduces_a_plane(
        dimensions in 1..=3_usize, inner in vec(vec(0..=4_u8, 3), 0..60), probe in vec(0.0..4.0_f64, 3),
    ) {
        let corners = (0..8).map(|bits| (0..3).map(|axis| (bits >> axis & 1) * 4).collect());
        let points: Vec<Vec<f64>> = inner
            .into_iter()
            .chain(corners)
            .map(|point: Vec<u8>| point[..dimensions].iter().map(|&n| n.into()).collect())
            .collect();
        let table = |function: &dyn Fn(&[f64]) -> f64| {
            let rows = points.iter().map(|point| [&point[..], &[function(point)]].concat());
            Model::compile(&file(&scattered(dimensions, rows))).unwrap()
        };
        let plane = |p: &[f64]| p.iter().zip([2.0, -3.0, 5.0]).map(|(x, slope)| x * slope).sum::<f64>() + 1.0;
        prop_assert!((evaluate(&mut table(&plane), "y", &probe) - plane(&probe[..dimensions])).abs() < 1e-9);
        let bumpy = |p: &[f64]| libm::sin(plane(p));
        let mut model = table(&bumpy);
        prop_assert!(points.iter().all(|point| (evaluate(&mut model, "y", point) - bumpy(point)).abs() < 1e-9));
    }
}
