//! Certificates, and `GrampusUser`.

use grampus_e2e::installation::{CONFIG_MAP, Installation, condition, example, text};
use grampus_e2e::{Authority, Port, Process, Tool, temporary_folder, wait_for};
use k8s_openapi::ByteString;
use k8s_openapi::serde_json::{self, json};

use crate::under_load;

const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

fn secret_file(it: &Installation, secret: &str, file: &str) -> String {
    let encoded = it.kubectl.get(&format!("secrets/{secret}"))["data"][file].clone();
    String::from_utf8(serde_json::from_value::<ByteString>(encoded).unwrap().0).unwrap()
}

fn await_reason(it: &Installation, reason: &str) {
    wait_for(&format!("the user to say {reason}"), || {
        (condition(&it.kubectl.get("grampususers/ada"), "Ready")["reason"] == reason).then_some(())
    });
}

fn set_clients(it: &Installation, clients: &str, gateway: serde_json::Value) {
    let old = it.demo.pods();
    it.demo.change(json!({"security": {"clients": clients}, "gateway": gateway}));
    let old: Vec<_> = old.into_iter().filter(|pod| pod.component != "gateway").collect();
    it.demo.await_replacements(&old);
}

pub fn users_get_credentials_and_grants(it: &mut Installation) {
    let as_server = |it: &Installation, command: &str| {
        let cluster = it.demo.host("demo");
        let words = format!(
            "exec demo-master-0 -- grampus shell --tls /etc/grampus-tls --cluster {cluster}"
        );
        let output = it.kubectl.command("kubectl", &words).args(["-c", command]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(it.kubectl.run("logs demo-master-0").contains("Authentication is off"));
    let user = example("user.yaml").replace("table: orders", "table: guarded");
    let as_a_server = user.replace("[analysts]", "['grampus:servers']");
    let without_scope = user.replace(", namespace: shop, table: guarded", "");
    for (bad, words) in
        [(as_a_server, "only for the cluster's"), (without_scope, "name a namespace")]
    {
        let refusal = it.kubectl.try_with_file("apply -f", bad).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
    it.kubectl.apply(user.replace("namespace: shop, ", ""));
    await_reason(it, "ScopeNotFound");
    as_server(it, "create 'guarded', 'f'; grant 'ada', 'X'");
    await_reason(it, "Ready");
    for settings in [CONFIG_MAP, &it.demo.quorum()] {
        it.client.ask("disconnect", settings, "");
    }
    set_clients(it, "Authenticated", json!({}));

    let folder = temporary_folder();
    for file in FILES {
        std::fs::write(folder.path().join(file), secret_file(it, "ada-credentials", file)).unwrap();
    }
    let gateways = || it.kubectl.pods("app.kubernetes.io/component=gateway");
    wait_for("the gateway", || gateways().pop().filter(|pod| pod.is_ready));
    let port = Port::reserve();
    let words = format!("port-forward service/demo-gateway {port}:16030");
    let mut forward = Process::spawn("port-forward", it.kubectl.command("kubectl", &words));
    forward.wait_until("forwarding", |process| process.stdout().contains(&port.to_string()));
    let plain = it.kubectl.try_run("exec demo-master-0 -- grampus status").unwrap_err();
    assert!(plain.contains("needs TLS"), "{plain}");
    let status =
        it.kubectl.run("exec demo-master-0 -- grampus status --all --tls /etc/grampus-tls");
    assert!(status.contains("Region servers: "), "{status}");
    // The gateway names its own port, so the commands that need no look-up are run from here.
    let as_ada = |command| {
        let shell = Tool::at(&format!("localhost:{port}"), &["shell", "-c", command]);
        shell.variable("GRAMPUS_TLS", folder.path()).run()
    };
    as_ada("describe 'guarded'").ok();
    as_ada("disable 'guarded'").assert_fails(&["user ada lacks C or A on table guarded"]);

    it.kubectl.patch(
        "grampususer/ada",
        &json!({"spec": {"grants": [{"actions": "R", "namespace": "default"}]}}),
    );
    await_reason(it, "Ready");
    let grants = as_server(it, "user_permission");
    let is_there = |scope| grants.contains(scope);
    assert_eq!(["the cluster", "namespace default", "guarded"].map(is_there), [true, true, false]);

    let key = secret_file(it, "demo-server-tls", "tls.key");
    let shown = [
        "get grampus,pods,configmaps,events --output=yaml",
        "logs -l app.kubernetes.io/instance --tail=-1",
    ];
    let shown = shown.map(|words| it.kubectl.run(words)).concat();
    let password = secret_file(it, "minio", "AWS_SECRET_ACCESS_KEY");
    assert!(!shown.contains(key.lines().nth(1).unwrap()) && !shown.contains(&password));

    it.kubectl.run("delete grampususer/ada --timeout=5m");
    assert!(!as_server(it, "user_permission; disable 'guarded'; drop 'guarded'").contains("ada"));
    set_clients(it, "Open", json!(null));
    // A change to a pod has its kubelet bring its files up to date at once.
    it.kubectl.run("annotate --overwrite pod/client clients=open");
    wait_for("the client's settings", || {
        (it.client.ask("uses-tls", CONFIG_MAP, "") == ["false"]).then_some(())
    });
}

/// Waits until every server has read a certificate from this authority.
fn await_authority(it: &Installation, authority: &Authority) {
    for pod in it.demo.pods() {
        let port = Port::reserve();
        wait_for(&format!("{} to have its new certificate", pod.name), || {
            let words = format!("port-forward pod/{} {port}:16030", pod.name);
            let mut forward = Process::spawn("port-forward", it.kubectl.command("kubectl", &words));
            forward.wait_until("forwarding", |it| it.stdout().contains(&port.to_string()));
            authority.connect(&format!("localhost:{port}"), "root").ok()
        });
    }
}

pub fn certificates_are_replaced_under_load(it: &mut Installation) {
    let uids = |it: &Installation| Vec::from_iter(it.demo.pods().into_iter().map(|pod| pod.uid));
    let (before, authority) = (uids(it), Authority::default());
    under_load(it, |it, _| {
        it.demo.change(json!({"security": {"certificateSecret": "theirs"}}));
        it.demo.await_reason("Ready", &["SecretNotFound"]);
        let apply = |hosts: &str| {
            let folder = authority.issue("server", &["--host", hosts]);
            let read = |file| (file, std::fs::read_to_string(folder.join(file)).unwrap());
            let data = std::collections::BTreeMap::from(FILES.map(read));
            let metadata = json!({"name": "theirs"});
            let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
            secret["stringData"] = json!(data);
            it.kubectl.apply(secret);
        };
        apply("localhost");
        let refusal = it.demo.await_reason("Ready", &["SecretIncomplete"]);
        assert!(text(&refusal["message"]).contains("needs the name *."), "{refusal}");
        apply(&format!("localhost,{}", it.demo.host("*")));
        await_authority(it, &authority);
        it.demo.await_ready();

        it.demo.change(json!({"security": {"certificateSecret": null}}));
        it.kubectl.run("delete secret/theirs");
        it.demo.await_ready();
    });
    assert_eq!(uids(it), before);
    assert!(
        secret_file(it, "demo-server-tls", "ca.crt")
            != std::fs::read_to_string(authority.folder("root/ca.crt")).unwrap()
    );
}
