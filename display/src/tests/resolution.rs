//! A lower resolution coarsens the outside world, and nothing else.

use super::rig::{Image, SIZE, is_hud_green, load_channel, take_screenshot};
use crate::plugins::DisplayPlugins;

fn screenshot_with(keys: &str) -> Image {
    let plugins = DisplayPlugins::default();
    take_screenshot(&load_channel(keys, &plugins).unwrap(), &plugins)
}

fn hud_pixels(image: &Image) -> Vec<usize> {
    (0..image.pixels.len()).filter(|&index| is_hud_green(image.pixels[index])).collect()
}

/// How many rows have another colour at the left edge than the row above.
fn count_changes_down_the_edge(image: &Image) -> usize {
    let edge: Vec<_> = image.pixels.iter().step_by(SIZE.width as usize).collect();
    edge.windows(2).filter(|pair| pair[0] != pair[1]).count()
}

#[test]
fn hud_stays_sharp_over_a_coarse_outside_world() {
    let full = screenshot_with("");
    let coarse = screenshot_with("resolution = 0.25");
    assert!(count_changes_down_the_edge(&full) > SIZE.height as usize / 4);
    assert!(count_changes_down_the_edge(&coarse) < SIZE.height as usize / 4);

    // The edge of a line is blended with what is behind it, so a few pixels may change sides.
    let sharp_hud = hud_pixels(&full);
    let kept_count = sharp_hud.iter().filter(|&&index| is_hud_green(coarse.pixels[index])).count();
    assert!(sharp_hud.len() > 50);
    assert!(kept_count * 100 >= sharp_hud.len() * 98, "{kept_count} of {}", sharp_hud.len());
}
