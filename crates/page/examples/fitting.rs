//! Serves `bench/pages/fit.py`, so that the model is trained on exactly the features that the product computes.
//!
//! Each input line is a JSON array `[page id, request]`. Each response is a line with its byte count, then the bytes.

use std::collections::HashMap;
use std::error::Error;
use std::io::{Write, stdin, stdout};

use serde::Deserialize;
use thresh_page::fitting::Sample;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Load { html: String, url: String },
    Features,
    Context(Vec<f32>),
    Markdown(Vec<f32>),
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut samples = HashMap::new();
    let encode_rows = |rows: Vec<Vec<f32>>| rows.into_iter().flatten().flat_map(f32::to_le_bytes).collect();
    for line in stdin().lines() {
        let (id, request): (String, Request) = serde_json::from_str(&line?)?;
        let response: Vec<u8> = match request {
            Request::Load { html, url } => {
                let sample = Sample::new(html.as_bytes(), &url).inspect_err(|error| eprintln!("{id}: {error}")).ok();
                let blocks = sample.as_ref().map(Sample::list_blocks).unwrap_or_default();
                samples.extend(sample.map(|sample| (id, sample)));
                serde_json::to_vec(&blocks)?
            }
            Request::Features => encode_rows(samples[&id].compute_features()),
            Request::Context(scores) => encode_rows(samples[&id].compute_context_features(&scores)),
            Request::Markdown(scores) => samples[&id].render_markdown(&scores).into_bytes(),
        };
        let mut output = stdout().lock();
        writeln!(output, "{}", response.len())?;
        output.write_all(&response)?;
        output.flush()?;
    }
    Ok(())
}
