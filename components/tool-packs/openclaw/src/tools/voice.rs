//! Speech: text to speech, talk mode and wake words.

use creel_sdk::{Output, Result};

use crate::argument::{flag, text, texts};
use crate::call::Call;
use crate::row::{Row, method};

const PER_PROVIDER: &str = "Set it in the provider's settings with openclaw_config_set.";

pub const TOOLS: &[Row] = &[
    method("tts.status"),
    method("tts.providers"),
    method("tts.enable"),
    method("tts.disable"),
    method("tts.setProvider").takes(&[
        text("provider").required(),
        text("voice").refused(PER_PROVIDER),
        text("model").refused(PER_PROVIDER),
    ]),
    method("tts.convert").waits().takes(&[
        text("text").required(),
        text("provider"),
        text("voiceId"),
        text("voice").alias("voiceId"),
        text("modelId"),
        text("channel"),
    ]),
    method("talk.config"),
    method("talk.mode").takes(&[flag("enabled").required()]),
    method("talk.speak").waits().takes(&[text("text").required(), text("voiceId")]),
    method("voicewake.get"),
    method("voicewake.set")
        .takes(&[
            texts("triggers"),
            text("wakeWord").about("The only trigger."),
            flag("enabled").about("Only true: each device has its own switch."),
        ])
        .run(set_wake_words),
];

fn set_wake_words(mut call: Call) -> Result<Output> {
    if call.params.get("enabled").is_some_and(|enabled| enabled == false) {
        call.refuse(
            "enabled",
            "The gateway keeps only the words; turn voice wake off on the device.",
        )?;
    }
    call.params.shift_remove("enabled");
    if let Some(word) = call.take::<String>("wakeWord")? {
        call.set_from("wakeWord", "triggers", vec![word])?;
    }
    call.send()
}
