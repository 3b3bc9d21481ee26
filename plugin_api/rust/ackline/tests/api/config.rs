//! The typed config. An end-to-end test checks `every_key.json` against the docs' tables.

use std::{fs, os::unix::fs::symlink, process};

use crate::*;

const EVERY_KEY: &str = include_str!("every_key.json");

#[tokio::test]
async fn the_runtime_and_its_plugins_take_every_typed_key() {
    let mut config = Config::from_json(EVERY_KEY).unwrap();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    assert_eq!(parse(&config.to_json().unwrap()), parse(EVERY_KEY));
    // The replica and OTLP have no server_name. Otherwise no field is left out of the file.
    let shown = format!("{config:?}").replacen("server_name: None", "", 2);
    assert!(["None", "[]", "{}", "hunter2"].iter().all(|text| !shown.contains(text)), "{shown}");

    let simulator = Simulator::start();
    let folder = &simulator.folder;
    symlink(shipped_plugins(), folder.join("plugins")).unwrap();
    symlink(crate::config(&simulator).schema.descriptor_set.unwrap(), folder.join("ep3.binpb"))
        .unwrap();
    fs::write(folder.join("mapping.json"), "{}").unwrap();
    fs::write(folder.join("token"), "hunter2").unwrap();
    let request =
        "req -x509 -nodes -newkey ed25519 -subj /CN=x -out c.pem -keyout k.pem".split(' ');
    let made = process::Command::new("openssl").args(request).current_dir(folder).output().unwrap();
    assert!(made.status.success());

    let check = async |config: &Config| Options::new(config)?.base_dir(folder).check().await;
    assert!(check(&config).await.unwrap_err().message.contains("no plugin \"policy_own\""));
    config.plugins.other.clear();
    assert_eq!(check(&config).await.unwrap()["plugins"].as_array().unwrap().len(), 8);
    config.plugins.replica_postgres.timeout_ms = Some(1);
    assert!(check(&config).await.unwrap_err().message.contains("timeout_ms"));
}

#[test]
fn a_file_is_read_as_people_save_it_and_a_mistake_is_named() {
    let saved = "\u{FEFF}{\r\n\"feed\": \"kafka\", // Ours.\r\n\"orders\": null,\r\n} // The end";
    assert_eq!(Config::from_json(saved).unwrap().to_json().unwrap(), r#"{"feed":["kafka"]}"#);
    for (text, words) in [
        (r#"{"orders": {"dispatch": {"dedline_ms": 1}}}"#, "orders.dispatch.dedline_ms"),
        (r#"{"journal": {"durability": "high"}}"#, "power_loss"),
        (r#"{"plugins": {"entry_ep3": {"token": {"env": "A", "file": "B"}}}}"#, r#"{"env": NAME}"#),
        (r#"{"plugins": {"telemetry_otlp": {"headers": "hunter2"}}}"#, "telemetry_otlp.headers"),
        ("{\n\"feed\" 1}", "line 2"),
    ] {
        let error = Config::from_json(text).unwrap_err();
        assert!(error.message.contains(words) && !error.message.contains("hunter2"), "{error}");
        assert_eq!(error.code, Code::InvalidArgument);
    }
}
