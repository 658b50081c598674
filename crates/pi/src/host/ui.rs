//! [`Ui`] through Pi's `ctx.ui`.

use anyhow::Result;
use serde::Serialize;
use thresh_host::{Call, Level, MessageChunk, ToolReply, Ui};
use ts_rs::TS;

use super::PiHost;
use crate::protocol::methods;

methods! {
    engine {}
    host {
        "ui/confirm": Confirm => bool,
        "ui/select": Select => Option<String>,
        "ui/input": Input => Option<String>,
        "ui/notify": Notify => (),
        "ui/status": SetStatus => (),
        "ui/widget": SetWidget => (),
        "tool/update": ToolUpdate => (),
        "factory/chunk": MessageChunk => (),
    }
}

impl Ui for PiHost {
    fn confirm(&self, call: &Call, title: &str, message: &str) -> Result<bool> {
        self.request(call, &Confirm { title: title.into(), message: message.into() })
    }

    fn select_option(&self, call: &Call, title: &str, options: &[String]) -> Result<Option<String>> {
        self.request(call, &Select { title: title.into(), options: options.into() })
    }

    fn read_input(&self, call: &Call, title: &str, placeholder: &str) -> Result<Option<String>> {
        self.request(call, &Input { title: title.into(), placeholder: placeholder.into() })
    }

    fn notify(&self, level: Level, message: &str) {
        self.send_notification(None, &Notify { message: message.into(), level });
    }

    fn set_status(&self, key: &'static str, text: Option<&str>) {
        self.send_notification(None, &SetStatus { key, text: text.map(Into::into) });
    }

    fn set_widget(&self, key: &'static str, lines: Vec<String>) {
        self.send_notification(None, &SetWidget { key, lines });
    }

    fn update_tool(&self, call: &Call, progress: ToolReply) {
        self.send_notification(call.id, &ToolUpdate(progress));
    }

    fn stream_chunk(&self, call: &Call, chunk: MessageChunk) {
        self.send_notification(call.id, &chunk);
    }
}

/// The answer is `false` where Pi has no UI.
#[derive(Serialize, TS)]
struct Confirm {
    title: String,
    message: String,
}

#[derive(Serialize, TS)]
struct Select {
    title: String,
    options: Vec<String>,
}

#[derive(Serialize, TS)]
struct Input {
    title: String,
    placeholder: String,
}

#[derive(Serialize, TS)]
struct Notify {
    message: String,
    level: Level,
}

#[derive(Serialize, TS)]
struct SetStatus {
    key: &'static str,
    text: Option<String>,
}

#[derive(Serialize, TS)]
struct SetWidget {
    key: &'static str,
    lines: Vec<String>,
}

#[derive(Serialize, TS)]
struct ToolUpdate(ToolReply);
