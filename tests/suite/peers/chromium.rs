//! Opens the HTML report in headless Chromium, and uses it as a reader would.
//!
//! Screenshots are left in `target/tmp`; docs/report.png is a copy of `report.png` there.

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

    fn open(&mut self, folder: &Scratch, width: u32) -> String {
        let url = format!("file://{}", folder.path("page.html").display());
        self.call("Network.enable", json!({}));
        self.call("Page.enable", json!({}));
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": 1080, "deviceScaleFactor": 1, "mobile": false }),
        );
        self.call("Page.navigate", json!({ "url": url }));
        while self.evaluate("location.protocol + document.readyState") != "file:complete" {
            assert_eq!(self.evaluate("performance.now() < 60000"), true, "the page never loaded");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        url
    }

    fn photograph(&mut self, folder: &Scratch, name: &str) {
        let encoded = self.call("Page.captureScreenshot", json!({}));
        folder.write("picture.base64", encoded["data"].as_str().unwrap());
        let picture = Command::new("base64").arg("-d").arg(folder.path("picture.base64")).output().unwrap().stdout;
        assert!(picture.starts_with(b"\x89PNG"));
        std::fs::write(format!("{}/{name}.png", env!("CARGO_TARGET_TMPDIR")), picture).unwrap();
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

/// Runs a command on a copy of a model, and opens its report.
fn report(model: &str, arguments: &[&str], width: u32) -> (Browser, Scratch, Value) {
    let (folder, name) = (Scratch::new(), model.rsplit('/').next().unwrap());
    std::fs::copy(repository(model), folder.path(name)).unwrap();
    let answer = folder.json(&[arguments, &[name, "--report", "page.html"]].concat());
    let mut browser = Browser::start(&folder);
    let url = browser.open(&folder, width);
    let requests: Vec<_> =
        browser.events.iter().filter_map(|event| event["params"]["request"]["url"].as_str()).collect();
    assert_eq!(requests, [url]);
    (browser, folder, answer)
}

const RACE: &str = "tests/models/story/race.proto";
const EXPLORE: &[&str] = &["explore", "--deadlock", "off"];

/// For each message, the lane and the row of both ends of its arrow, as they lie on the screen.
const ENDS: &str = "(() => {
    const boxes = selector => [...document.querySelectorAll(selector)].map(e => e.getBoundingClientRect());
    const at = (line, end) => {
        const box = line.ownerSVGElement.getBoundingClientRect();
        const x = box.left + line['x' + end].baseVal.value, y = box.top + line['y' + end].baseVal.value;
        const lane = boxes('.heads b').findIndex(head => Math.abs(head.left + head.width / 2 - x) < 1);
        return [document.querySelectorAll('.heads b')[lane].textContent, boxes('.step').findIndex(row => y < row.bottom)];
    };
    const pieces = Object.groupBy(document.querySelectorAll('line'), line => line.dataset.message);
    return Object.values(pieces).map(lines => [...at(lines[0], 1), ...at(lines.at(-1), 2)]);
})()";

/// What [`ENDS`] should give, if every message is received and no two like ones are under way at once.
fn ends(answer: &Value) -> Value {
    let steps = answer["trace"].as_array().unwrap();
    let listed = |at: usize, field| steps[at][field].as_array().cloned().unwrap_or_default();
    let sent = (0..steps.len()).flat_map(|at| listed(at, "sent").into_iter().map(move |message| (at, message)));
    let ends = sent.map(|(at, message)| {
        let taken = (at..steps.len()).find(|&later| listed(later, "received").contains(&message)).unwrap();
        json!([message["from"], at + 1, message["to"], taken + 1])
    });
    ends.collect()
}

#[test]
#[ignore = "needs chromium"]
fn arrows_join_sends_to_receipts_on_screen_and_in_print() {
    let (mut browser, folder, answer) = report(RACE, EXPLORE, 1280);
    assert_eq!(browser.visible(".heads b"), json!(["Cache_1", "Dir", "Cache_2"]));
    assert_eq!(browser.evaluate(ENDS), ends(&answer));
    assert_eq!(
        browser.visible(".panel .ran").as_array().unwrap().last().unwrap(),
        "        state[c] = state[c] == IM ? M : S;"
    );
    browser.photograph(&folder, "report");

    browser.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
    assert_eq!(browser.evaluate(ENDS), ends(&answer));
    assert_eq!(browser.visible(".panel"), json!([]));
    assert_eq!(browser.visible(".culprit"), json!(["S", "M"]));
    let lifelines = "(s => s.printColorAdjust + s.backgroundImage.slice(0, 7))(getComputedStyle(document.querySelector('.step .lanes')))";
    assert_eq!(browser.evaluate(lifelines), "exactlinear-");
    browser.photograph(&folder, "print");
}

#[test]
#[ignore = "needs chromium"]
fn the_arrow_keys_step_through_a_long_trace_in_a_narrow_window() {
    let (mut browser, folder, answer) =
        report("protocols/lock.proto", &["simulate", "-n", "7", "--steps", "1000"], 640);
    browser.call(
        "Emulation.setEmulatedMedia",
        json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }),
    );
    assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), "rgb(20, 24, 31)");
    assert_eq!(browser.visible(".heads b").as_array().unwrap().len(), 8);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(browser.visible(".panel h3"), json!(["Initial state"]));
    browser.evaluate("document.querySelector('.step input').focus()");
    let sorted = |values: Value| {
        values.as_array().unwrap().iter().map(Value::to_string).collect::<std::collections::BTreeSet<_>>()
    };
    let in_view = "(() => {
        const box = selector => document.querySelector(selector).getBoundingClientRect(), cell = box('.changed'), now = box('.now');
        return cell.top >= now.top - 1 && cell.top < now.bottom && cell.left < now.right && now.bottom <= innerHeight + 1
            && box('.selected input').bottom < box('.panel').top;
    })()";
    for (at, step) in answer["trace"].as_array().unwrap().iter().enumerate().take(20) {
        browser.press("ArrowDown", 40);
        assert_eq!(browser.visible(".panel h3"), json!([format!("After step {}", at + 1)]));
        assert_eq!(
            sorted(browser.visible(".changed")),
            sorted(step["changes"].as_object().unwrap().values().cloned().collect())
        );
        assert_eq!(browser.evaluate(in_view), true, "step {}", at + 1);
    }
    browser.photograph(&folder, "narrow");
    browser.evaluate("[...document.querySelectorAll('.step input')].at(-1).click()");
    let shown = browser.visible(".now [data-place]");
    assert_eq!(shown.as_array().unwrap().len(), answer["end"].as_object().unwrap().len());
    assert_eq!(shown, browser.visible(".trace > .state [data-place]"));
}

#[test]
#[ignore = "needs chromium"]
fn the_page_reads_without_its_script() {
    let (mut browser, folder, _) = report(RACE, EXPLORE, 1280);
    browser.call("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    browser.call("Page.navigate", json!({ "url": "about:blank" }));
    browser.open(&folder, 1280);
    assert_eq!(browser.visible(".panel"), json!([]));
    assert_eq!(browser.visible(".culprit"), json!(["S", "M"]));
    assert!(browser.visible(".details code").as_array().unwrap().contains(&json!("state[Cache_1]: IS → S")));
}

#[test]
#[ignore = "needs chromium"]
fn the_graph_of_a_pool_follows_the_selected_step() {
    let (mut browser, ..) = report("tests/models/story/list.proto", EXPLORE, 1280);
    for (step, objects) in [(0, 0), (2, 2), (3, 3)] {
        browser.evaluate(&format!("document.querySelectorAll('.step input')[{step}].click()"));
        let shown = "['.object', '.edge'].map(kind => document.querySelectorAll(`.now ${kind}:not(.off)`).length)";
        assert_eq!(browser.evaluate(shown), json!([objects, objects]));
    }
}

#[test]
#[ignore = "needs chromium"]
fn lemmas_are_filtered_by_variable_and_by_rule() {
    let (mut browser, ..) = report("protocols/german.proto", &["prove"], 640);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    let all = browser.visible(".lemmas tr[id]").as_array().unwrap().clone();
    let mut words = Vec::new();
    for (list, word) in [("variables", "exclusive_granted"), ("rules", "take_ack")] {
        browser.evaluate(&format!(
            "(list => {{ list.selectedIndex = [...list.options].findIndex(option => option.text == '{word}');
              list.dispatchEvent(new Event('change', {{ bubbles: true }})); }})(document.querySelector('[name={list}]'))"
        ));
        words.push(word);
        let expected: Vec<_> =
            all.iter().filter(|row| words.iter().all(|word| row.as_str().unwrap().contains(word))).collect();
        assert!(!expected.is_empty() && expected.len() < all.len());
        assert_eq!(browser.visible(".lemmas tr[id]"), json!(expected));
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_steps_that_a_failure_does_not_need_can_be_hidden() {
    let arguments = ["simulate", "-n", "4", "--steps", "2000", "--seed", "1"];
    let (mut browser, folder, answer) = report("protocols/german_buggy.proto", &arguments, 1280);
    let steps = answer["trace"].as_array().unwrap();
    let needed: Vec<_> =
        (0..=steps.len()).filter(|&at| at == 0 || steps[at - 1]["needed"] == true).map(|at| at.to_string()).collect();
    assert!(needed.len() <= steps.len(), "every step is needed");
    browser.evaluate("document.querySelector('.fold').click()");
    assert_eq!(browser.visible(".number"), json!(needed));
    assert_eq!(browser.evaluate("new Set([...document.querySelectorAll('.step .lanes')].map(lanes => lanes.offsetLeft + ' ' + lanes.offsetWidth)).size"), 1);
    browser.photograph(&folder, "folded");
}
