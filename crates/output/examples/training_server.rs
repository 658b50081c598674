//! Serves the benchmark and the training script. Reads one JSON case per line and writes one JSON response per line.

use std::cell::RefCell;
use std::io::{self, BufRead, Cursor, Write};
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::{Value, json};
use thresh_output::{Curation, Origin, Request, SizeLimits, curate_with_tuning, truncate_output};
use thresh_selector::training_api::{self, Feature, MODEL, Model};
use thresh_selector::{ExcerptItem, Observer, Tuning};
use thresh_text::tokens::estimate_tokens;

#[derive(Deserialize)]
struct Case {
    text: String,
    intent: String,
    tool: String,
    path: Option<String>,
    command: Option<String>,
    exit_code: Option<i32>,
    miss_cost_scale: Option<f32>,
    /// Replaces the weights for this case and all later ones.
    weights: Option<Weights>,
    #[serde(default)]
    want: ResponseKind,
}

#[derive(Deserialize, Default, PartialEq, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum ResponseKind {
    #[default]
    Excerpt,
    #[serde(rename = "question")]
    RerankPrompt,
    Features,
    Estimate,
    /// The response is followed by a row of `f32` for each passage: its first and last line, and its features.
    Passages,
    Cutoffs,
}

/// An empty list stands for the embedded weights.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Weights {
    log: Vec<f32>,
    ranker: Vec<f32>,
    gate: Vec<f32>,
}

#[derive(Default)]
struct Recording {
    passage_names: Vec<&'static str>,
    query_values: Vec<f32>,
    passage_rows: Vec<u8>,
    cutoff_names: Vec<&'static str>,
    cutoffs: Vec<Value>,
}

struct Recorder(ResponseKind, RefCell<Recording>);

impl Observer for Recorder {
    fn observe_passage(&self, lines: RangeInclusive<u64>, query_features: &[Feature], features: &[Feature]) {
        let recording = &mut *self.1.borrow_mut();
        if self.0 == ResponseKind::Passages {
            if recording.passage_names.is_empty() {
                recording.passage_names = query_features.iter().chain(features).map(|feature| feature.0).collect();
                recording.query_values = query_features.iter().map(|feature| feature.1).collect();
            }
            let values = [*lines.start() as f32, *lines.end() as f32]
                .into_iter()
                .chain(features.iter().map(|feature| feature.1));
            recording.passage_rows.extend(values.flat_map(f32::to_le_bytes));
        }
    }

    fn observe_cutoff(&self, features: &[Feature], items: &[ExcerptItem]) {
        let recording = &mut *self.1.borrow_mut();
        let lines = items.iter().filter_map(|item| match item {
            ExcerptItem::Fragment(fragment) => Some(fragment.position.line),
            ExcerptItem::Note(_) => None,
        });
        let values: Vec<f32>;
        (recording.cutoff_names, values) = features.iter().copied().unzip();
        recording.cutoffs.push(json!({ "features": values, "lines": Vec::from_iter(lines) }));
    }

    fn observes_cutoffs(&self) -> bool {
        self.0 == ResponseKind::Cutoffs
    }
}

fn main() -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let mut weights = Weights::default();
    for line in io::stdin().lock().lines() {
        let mut case: Case = serde_json::from_str(&line?)?;
        weights = case.weights.take().unwrap_or(weights);
        let model = Model {
            log: if weights.log.is_empty() { MODEL.log } else { weights.log.as_chunks().0 },
            ranker: if weights.ranker.is_empty() { MODEL.ranker } else { weights.ranker.as_chunks().0 },
            gate: if weights.gate.is_empty() { MODEL.gate } else { &weights.gate },
        };
        let recorder = Recorder(case.want, RefCell::default());
        let response = handle_case(&case, model, &recorder)?.to_string() + "\n";
        stdout.write_all(response.as_bytes())?;
        stdout.write_all(&recorder.1.borrow().passage_rows)?;
        stdout.flush()?;
    }
    Ok(())
}

fn handle_case(case: &Case, model: Model, recorder: &Recorder) -> io::Result<Value> {
    let mut source = Cursor::new(&case.text);
    if case.want == ResponseKind::Estimate {
        return Ok(json!({ "tokens": estimate_tokens(&case.text) }));
    }
    if case.want == ResponseKind::Features {
        // Hexadecimal bytes are much faster to encode and decode than JSON numbers.
        let (mut lines, mut features) = (Vec::new(), String::new());
        training_api::extract_features(&mut source, |line, row| {
            lines.push(line);
            let digits = row.iter().map(|value| (value * 100.0).round() as u8).flat_map(|byte| [byte >> 4, byte & 15]);
            features.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
        })?;
        return Ok(json!({ "lines": lines, "hundredths": features }));
    }
    let origin = if case.tool == "read" { Origin::File } else { Origin::Command };
    let (path, command) = (case.path.as_deref(), case.command.as_deref());
    let request =
        Request { intent: &case.intent, path, command, exit_code: case.exit_code, origin, ..Request::default() };
    let is_observed = matches!(case.want, ResponseKind::Passages | ResponseKind::Cutoffs);
    let observer = is_observed.then_some(recorder as &dyn Observer);
    let tuning = Tuning { miss_cost_scale: case.miss_cost_scale.unwrap_or(1.0), model, observer };
    let curation = curate_with_tuning(&mut source, &request, SizeLimits::default(), tuning)?;
    let (recording, first_line) = (recorder.1.borrow(), request.get_numbering().first_line());
    Ok(match curation {
        _ if case.want == ResponseKind::Passages => {
            json!({ "names": recording.passage_names, "first_line": first_line, "query": recording.query_values, "bytes": recording.passage_rows.len() })
        }
        _ if case.want == ResponseKind::Cutoffs => {
            json!({ "names": recording.cutoff_names, "first_line": first_line, "cutoffs": recording.cutoffs })
        }
        Curation::Skipped(reason) => {
            json!({ "out": truncate_output(&mut source, origin, SizeLimits::default())?.text, "whole": format!("{reason:?}") })
        }
        Curation::Binary(excerpt) => json!({ "out": excerpt.render(""), "whole": "Binary" }),
        Curation::Selected(selected) if case.want == ResponseKind::RerankPrompt => {
            let prompt = selected.build_rerank_prompt();
            json!({ "out": prompt.system + "\n" + &prompt.prompt })
        }
        Curation::Selected(selected) => {
            json!({ "out": selected.excerpt().render("k3x9a2"), "unsure": selected.is_uncertain(), "miss_probability": selected.miss_probability() })
        }
    })
}
