//! Detects interstitials: bot challenges and empty application shells served instead of the requested page.

use dom_query::Document;

use crate::error::PageError;
use crate::head::Head;
use crate::outline::{Hints, Outline};

/// A page with more non-link text than this is content, even if it is an article about bot challenges.
const MAX_INTERSTITIAL_BYTES: usize = 1500;
/// Maximum text length of a client-rendered application's shell, and of one notice.
const MAX_APP_SHELL_BYTES: usize = 300;

const CHALLENGE_TITLES: &[&str] = &[
    "just a moment",
    "attention required",
    "are you a robot",
    "are you human",
    "robot check",
    "robot or human",
    "bot verification",
    "human verification",
    "pardon our interruption",
    "vercel security checkpoint",
    "client challenge",
    "ddos-guard",
    "making sure you're not a bot",
    "access to this page has been denied",
];
const CHALLENGE_PHRASES: &[&str] = &[
    "verify you are human",
    "verify you are a human",
    "verifying you are human",
    "verify that you are human",
    "confirm you are human",
    "confirm you are a human",
    "not a robot",
    "checking your browser",
    "checking if the site connection is secure",
    "enable javascript and cookies to continue",
    "unusual traffic from your",
    "complete the security check",
    "incapsula incident id",
    "errors.edgesuite.net",
    "blocked by network security",
];
const CHALLENGE_SELECTOR: &str = "#challenge-form, #challenge-running, #challenge-error-text, #cf-challenge-running, \
    #px-captcha, #anubis_challenge, #sec-if-cpt-container, [src*='captcha-delivery.com'], \
    iframe[src*='_Incapsula_Resource'], script[src*='awswaf.com'][src*='challenge']";
const SCRIPT_NOTICE_KEYWORDS: &[&str] =
    &["enable", "require", "need", "turn on", "disabled", "without", "activate", "support"];

/// Returns an error for a bot challenge, a page that requires JavaScript to render, or a page without text.
pub(crate) fn reject_interstitial(document: &Document, head: &Head, outline: &Outline) -> Result<(), PageError> {
    let text_blocks = || outline.blocks.iter().filter(|block| block.size.text_bytes > 0);
    if text_blocks().map(|block| block.size.text_bytes - block.size.link_bytes).sum::<usize>() > MAX_INTERSTITIAL_BYTES
    {
        return Ok(());
    }
    let (mut content_bytes, mut has_script_notice, mut has_challenge_phrase) = (0, false, false);
    let mut has_sentence = false;
    for block in text_blocks() {
        let text = outline.get_text(block).to_lowercase();
        let inherited_hints = outline.elements[block.enclosing_element].inherited_hints;
        let is_scripted = head.has_scripts || inherited_hints.contains(Hints::NOSCRIPT);
        let is_notice = !block.is_code && text.len() < MAX_APP_SHELL_BYTES;
        if is_notice && CHALLENGE_PHRASES.iter().any(|phrase| text.contains(phrase)) {
            has_challenge_phrase = true;
        } else if is_notice && is_scripted && is_script_notice(&text) {
            has_script_notice = true;
        } else if !inherited_hints.intersects(Hints::SITE_CHROME) && !is_placeholder(&text) {
            content_bytes += text.len();
            has_sentence |= text.ends_with('.');
        }
    }
    let title = head.title.to_lowercase();
    let has_challenge_title = CHALLENGE_TITLES.iter().any(|prefix| {
        title.strip_prefix(prefix).is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric))
    });
    if has_challenge_title
        || (has_challenge_phrase && content_bytes < 2 * MAX_APP_SHELL_BYTES)
        || document.select_single(CHALLENGE_SELECTOR).exists()
    {
        return Err(PageError::BotChallenge);
    }
    let has_empty_mount = || {
        document.select("#root, #app, #__next, #__nuxt, app-root").iter().any(|mount| {
            let text = mount.text().trim().to_lowercase();
            text.is_empty() || is_placeholder(&text)
        })
    };
    let is_app_shell = match content_bytes {
        0 => has_script_notice || head.has_scripts,
        1..MAX_APP_SHELL_BYTES => {
            (has_script_notice && !has_sentence && content_bytes < MAX_APP_SHELL_BYTES / 3)
                || (head.has_scripts && has_empty_mount())
        }
        _ => false,
    };
    match is_app_shell {
        true => Err(PageError::NeedsJavaScript),
        false if text_blocks().next().is_none() => Err(PageError::Empty),
        false => Ok(()),
    }
}

/// Returns true if `text` tells the user to enable JavaScript.
pub(crate) fn is_script_notice(text: &str) -> bool {
    let text = text.to_lowercase();
    text.len() < MAX_APP_SHELL_BYTES
        && text.contains("javascript")
        && SCRIPT_NOTICE_KEYWORDS.iter().any(|word| text.contains(word))
}

/// Returns true if the lowercase `text` is a loading message.
pub(crate) fn is_placeholder(text: &str) -> bool {
    text.len() < 40 && (["loading", "please wait", "fetching"].iter().any(|prefix| text.starts_with(prefix)))
}
