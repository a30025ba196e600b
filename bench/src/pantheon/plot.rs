//! Time and memory against the message's size, both on logarithmic axes.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;

use super::summary::{MEMORY, Quantity, Series, Summary, TIME, size_name};
use crate::figure::brief;
use crate::store::write_whole;

pub const PLOTS: [(&str, Quantity); 2] = [("sha256-time.svg", TIME), ("sha256-memory.svg", MEMORY)];

const SIZE: (u32, u32) = (900, 480);
const LEGEND_WIDTH: u32 = 210;
const FONT: (&str, u32) = ("sans-serif", 17);
const COLOURS: [RGBColor; 10] = [
    RGBColor(230, 159, 0),
    RGBColor(140, 86, 75),
    RGBColor(0, 158, 115),
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(130, 130, 130),
    RGBColor(215, 25, 28),
    RGBColor(204, 121, 167),
    RGBColor(110, 60, 180),
    RGBColor(0, 0, 0),
];

impl Summary {
    pub fn plot(&self, folder: &Path) -> Result<()> {
        PLOTS
            .into_iter()
            .try_for_each(|(file, quantity)| write_whole(&folder.join(file), self.svg(quantity)?.as_bytes()))
    }

    /// A line joins a system's medians, and an upright stroke spans the runs of each size.
    pub fn svg(&self, quantity: Quantity) -> Result<String> {
        let points = |series: &Series| {
            self.sizes.iter().filter_map(|&bytes| Some((bytes as f64, series.spread(bytes, quantity)?))).collect_vec()
        };
        let lines = self.series.iter().map(|series| (series.name(), points(series)));
        let lines = lines.filter(|(_, points)| !points.is_empty()).collect_vec();
        let all = || lines.iter().flat_map(|(_, points)| points);
        let range = |values: Vec<f64>| {
            let (least, most) = values.into_iter().minmax().into_option().unwrap_or((1.0, 1.0));
            least / 1.3..most * 1.3
        };
        let across = range(all().map(|(bytes, _)| *bytes).collect()).log_scale();
        let across = across.with_key_points(self.sizes.iter().map(|&bytes| bytes as f64).collect());
        let up = range(all().flat_map(|(_, spread)| [spread.least, spread.most]).collect()).log_scale();

        let mut svg = String::new();
        let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        let (area, legend) = page.split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&area);
        let mut chart = chart.margin(16).x_label_area_size(48).y_label_area_size(72).build_cartesian_2d(across, up)?;
        chart
            .configure_mesh()
            .label_style(FONT)
            .light_line_style(TRANSPARENT)
            .x_desc("Message")
            .x_labels(self.sizes.len())
            .x_label_formatter(&|&bytes| size_name(bytes as u64))
            .y_desc(quantity.title)
            .y_label_formatter(&|&value| brief(value))
            .draw()?;
        for (((name, points), colour), row) in lines.iter().zip(COLOURS.iter().cycle()).zip(1..) {
            let medians = points.iter().map(|(bytes, spread)| (*bytes, spread.median));
            chart.draw_series(LineSeries::new(medians, colour.filled().stroke_width(2)).point_size(3))?;
            let strokes = points.iter().map(|(bytes, spread)| [(*bytes, spread.least), (*bytes, spread.most)]);
            chart.draw_series(strokes.map(|ends| PathElement::new(ends, colour)))?;
            legend.draw(&PathElement::new([(0, 26 * row), (24, 26 * row)], colour.stroke_width(3)))?;
            legend.draw(&Text::new(*name, (32, 26 * row - 6), FONT))?;
        }
        page.present()?;
        drop((chart, area, legend, page));
        Ok(svg)
    }
}
