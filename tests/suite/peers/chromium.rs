//! Opens the HTML report in headless Chromium and steps through its trace by keyboard.
//!
//! The screenshot is left in `target/tmp/report.png`; docs/report.png is a copy of it.

use crate::common::{Scratch, repository};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Chromium's DevTools protocol, over the pipes on its descriptors 3 and 4.
struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
}

impl Browser {
    fn start(folder: &Scratch) -> Self {
        // CI runs as root, where Chromium starts only without its sandbox. It opens our page alone.
        let line = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                    --remote-debugging-pipe --user-data-dir=profile about:blank 3<&0 4>&1 >/dev/null 2>&1";
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(folder.path("")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = shell.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, replies, session: None, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        browser
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium ended, or is not installed")).unwrap()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut call = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{call}\0").unwrap();
        loop {
            let message = self.receive();
            if message["id"] == 1 {
                return message.get("result").unwrap_or_else(|| panic!("{method}: {message}")).clone();
            }
            self.events.push(message);
        }
    }

    fn open(&mut self, url: &str) {
        self.call("Network.enable", json!({}));
        self.call("Page.enable", json!({}));
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": 1200, "height": 960, "deviceScaleFactor": 1, "mobile": false }),
        );
        self.call("Page.navigate", json!({ "url": url }));
        while self.evaluate("document.activeElement?.type") != "radio" {
            assert_eq!(self.evaluate("performance.now() < 30000"), true, "the first step never got the focus");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    }

    fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"]
            .take()
    }

    /// The text of each element that the selector picks and that can be seen.
    fn visible(&mut self, selector: &str) -> Value {
        self.evaluate(&format!(
            "[...document.querySelectorAll('{selector}')].filter(e => e.checkVisibility()).map(e => e.innerText)"
        ))
    }

    fn press(&mut self, key: &str, code: u32) {
        for kind in ["rawKeyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "code": key, "windowsVirtualKeyCode": code }),
            );
        }
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe closes, which `wait` sees to.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_arrow_keys_step_through_a_trace() {
    let folder = Scratch::new();
    std::fs::copy(repository("tests/models/signoff/msi.proto"), folder.path("msi.proto")).unwrap();
    let answer = folder.json(&["msi.proto", "-D", "HASTY=true", "--report", "page.html"]);
    let url = format!("file://{}", folder.path("page.html").display());
    let mut browser = Browser::start(&folder);
    browser.open(&url);
    assert_eq!(browser.visible(".lanes b"), json!(["Cache_1", "shared state", "Cache_2"]));
    assert_eq!(browser.visible(".state h3"), json!(["Initial state"]));
    for (at, step) in answer["trace"].as_array().unwrap().iter().enumerate() {
        browser.press("ArrowDown", 40);
        assert_eq!(browser.visible(".state h3"), json!([format!("After step {}", at + 1)]));
        let changes = step["changes"].as_object().unwrap();
        assert_eq!(browser.visible(".changed td:first-child"), changes.keys().cloned().collect::<Value>());
        assert_eq!(browser.visible(".changed ins"), changes.values().cloned().collect::<Value>());
    }
    browser.press("ArrowUp", 38);
    assert_eq!(browser.visible(".state h3"), json!(["After step 6"]));

    let encoded = browser.call("Page.captureScreenshot", json!({}));
    folder.write("report.base64", encoded["data"].as_str().unwrap());
    let picture = Command::new("base64").arg("-d").arg(folder.path("report.base64")).output().unwrap().stdout;
    assert!(picture.starts_with(b"\x89PNG"));
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/report.png"), picture).unwrap();
    let requests: Vec<_> =
        browser.events.iter().filter_map(|event| event["params"]["request"]["url"].as_str()).collect();
    assert_eq!(requests, [url]);
}
