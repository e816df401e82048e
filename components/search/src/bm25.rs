//! The two factors of a term's score in BM25.

#[derive(Clone, Copy)]
pub struct Bm25 {
    /// k1: how soon repeating a word stops helping.
    pub saturation: f32,
    /// b: how much length counts against a document.
    pub length_penalty: f32,
}

impl Bm25 {
    /// What a term earns, given how often it occurs and the length of its document.
    pub fn frequency(self, average_length: f32) -> impl Fn(f32, f32) -> f32 {
        let Self { saturation, length_penalty } = self;
        let per_position = saturation * length_penalty / average_length;
        move |count, length| {
            let damping = saturation * (1.0 - length_penalty) + per_position * length;
            count * (saturation + 1.0) / (count + damping)
        }
    }
}

pub fn rarity(documents: f32, holders: usize) -> f32 {
    ((documents + 1.0) / (holders as f32 + 0.5)).ln()
}
