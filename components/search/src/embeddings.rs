//! An OpenAI-compatible embeddings endpoint.

use std::time::Duration;

use creel_sdk::http::Request;
use creel_sdk::{Failure, Result};
use serde::Deserialize;
use serde_json::json;

/// About 512 tokens, beyond which small models' servers refuse a text.
const MAX_INPUT_BYTES: usize = 1500;

/// The `embeddings` table in a pack's configuration.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Embeddings {
    /// The whole URL, such as `http://127.0.0.1:11434/v1/embeddings`.
    pub url: String,
    /// The model's name. Vectors from another model are ignored, and made again.
    pub model: String,
    /// The cosine that the model gives to unrelated texts, which scores 0.
    #[serde(default = "usual_baseline")]
    pub baseline: f32,
    /// How long to wait for each text.
    #[serde(default = "usual_timeout")]
    pub timeout_ms: u32,
}

fn usual_baseline() -> f32 {
    0.15
}

fn usual_timeout() -> u32 {
    1500
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embeddings {
    /// One vector for each text, in a signed byte for each dimension.
    pub(crate) fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<u8>>> {
        let input: Vec<_> =
            texts.iter().map(|text| &text[..text.floor_char_boundary(MAX_INPUT_BYTES)]).collect();
        let request = Request::post(&self.url)
            .json(&json!({ "model": self.model, "input": input }))
            .timeout(Duration::from_millis(self.timeout_ms.into()) * texts.len() as u32);
        let Reply { mut data } = request.send()?.success()?.json()?;
        if data.len() != texts.len() || data.iter().any(|item| item.embedding.is_empty()) {
            return Err(Failure::unavailable("Its answer lacks a vector."));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.iter().map(|item| quantise(&item.embedding)).collect())
    }

    /// From 0 to 1. Texts that mean the same rarely get beyond three quarters of the way to 1.
    pub(crate) fn likeness(&self, a: &[u8], b: &[u8]) -> f32 {
        let (mut product, mut a_squared, mut b_squared) = (0, 0, 0);
        for (&a, &b) in a.iter().zip(b) {
            let (a, b) = (i32::from(a as i8), i32::from(b as i8));
            (product, a_squared, b_squared) =
                (product + a * b, a_squared + a * a, b_squared + b * b);
        }
        let cosine = product as f32 / (a_squared as f32 * b_squared as f32).sqrt().max(1.0);
        ((cosine - self.baseline) / (0.75 * (1.0 - self.baseline))).clamp(0.0, 1.0)
    }
}

fn quantise(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    vector.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect()
}
