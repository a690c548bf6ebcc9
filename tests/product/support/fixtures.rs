//! The contents of input files that the tests of several features use.

/// A DAVE-ML model of a shell's drag, in imperial units, as a function of Mach.
pub(crate) const DRAG_MODEL: &str = r#"<DAVEfunc>
  <variableDef name="mach" varID="m" units="nd"/>
  <variableDef name="referenceWingArea" varID="s" units="ft2" initialValue="10"/>
  <variableDef name="totalCoefficientOfDrag" varID="cd" units="nd"/>
  <function><independentVarPts varID="m">0 5</independentVarPts>
    <dependentVarPts varID="cd">1 1</dependentVarPts></function>
</DAVEfunc>"#;

/// An entity type whose aerodynamics are [`DRAG_MODEL`], in a file `drag.dml` beside it.
pub(crate) const SHELL_TYPE: &str = "parent = 'ball'\n[daveml.aerodynamics]\nfile = 'drag.dml'\n";

/// The number of rows, and of columns, in an SRTM tile of three arc seconds.
const TILE_SIDE: i16 = 1201;

/// Returns an SRTM tile that has the same height everywhere.
pub(crate) fn level_tile(height_m: i16) -> Vec<u8> {
    height_m.to_be_bytes().repeat((TILE_SIDE as usize).pow(2))
}

/// Returns an SRTM tile that rises by 1 m for each row from its south edge, and by 2 m for each
/// column from its west edge.
pub(crate) fn slope_tile() -> Vec<u8> {
    let mut bytes = Vec::new();
    for rows_from_south in (0..TILE_SIDE).rev() {
        for column in 0..TILE_SIDE {
            bytes.extend_from_slice(&(rows_from_south + 2 * column).to_be_bytes());
        }
    }
    bytes
}
