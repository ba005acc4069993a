//! The Terraform, validated and planned by OpenTofu with the real AWS provider.

use std::fmt::Write;
use std::fs;

use factory_common::Tree;
use factory_common::stack::{Extra, Stack};
use regex::Regex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::architecture::{Architecture, assert_private_until_asked, each, owner, text};
use super::{CERTIFICATE, PACKS, render, tool};

const PASSWORD: &str = "a-generated-password";

const PROVIDER: &str = r#"provider "aws" {
  region                      = "us-east-1"
  access_key                  = "none"
  secret_key                  = "none"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}
"#;

/// A plan knows no ids, so these are given their own addresses as ids.
const REFERRED_TO: &str = "aws_(?:subnet|route_table|internet_gateway|security_group|lb|ecr_repository|cloudwatch_log_group|secretsmanager_secret)";

#[test]
fn every_pack_validates_and_is_private_until_asked() {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path();
    let (_server, endpoint) = secrets_manager();
    let tofu = |folder: &str, line: &str| {
        let arguments: Vec<_> = ["tofu"].into_iter().chain(line.split(' ')).collect();
        tool(&root.join(folder), &arguments, &[("AWS_ENDPOINT_URL", &endpoint), ("TF_CLI_ARGS", "-no-color")])
    };

    // The provider takes seconds to start, so one plan holds every pack twice, each as a module.
    let (mut modules, mut test) = (PROVIDER.to_owned(), "run \"all\" { command = plan }\n".to_owned());
    for (pack, fixture) in PACKS {
        let files = render(&Stack::built_in(pack).unwrap(), fixture, Extra::Terraform);
        files.write(&root.join(pack)).unwrap();
        fs::write(root.join(pack).join("terraform.tfvars"), files.get("terraform.tfvars.example").unwrap()).unwrap();
        for line in ["fmt -check -diff -recursive", "get", "validate"] {
            tofu(pack, line).exits(0);
        }
        fs::remove_file(root.join(pack).join("providers.tf")).unwrap();

        let opening = match pack {
            "static-web" => format!("domain = {{ name = \"example.com\", certificate_arn = {CERTIFICATE:?} }}"),
            _ => format!("certificate_arn = {CERTIFICATE:?}"),
        };
        for (side, variables) in [("private", String::new()), ("public", format!("public = true\n{opening}"))] {
            let name = format!("{side}-{pack}");
            writeln!(modules, "module {name:?} {{\nsource = \"./{pack}\"\nregion = \"us-east-1\"\n{variables}\n}}")
                .unwrap();
            test += &overrides(&format!("module.{name}"), &files);
        }
    }
    fs::write(root.join("main.tf"), modules).unwrap();
    fs::write(root.join("all.tftest.hcl"), test).unwrap();
    tofu(".", "get").exits(0);
    let output = tofu(".", "test -json -verbose").exits(0).stdout;
    assert!(!output.contains("INJECTED"));
    let plan = output.lines().find(|line| line.contains(r#""type":"test_plan""#)).unwrap();
    let plan: Value = serde_json::from_str(plan).unwrap();
    let stored = each(&plan["test_plan"]["resource_changes"]).filter(|it| it["mode"] == "managed");
    assert_eq!(stored.map(Value::to_string).find(|it| it.contains(PASSWORD)), None);
    for (pack, _) in PACKS {
        let [private, public] = ["private", "public"].map(|side| {
            let code = fs::read_to_string(root.join(pack).join("database_storage.tf")).unwrap_or_default();
            architecture(&plan["test_plan"], &format!("module.{side}-{pack}."), &code)
        });
        assert_private_until_asked(pack, &private, &public);
    }

    fs::write(root.join("elysia-mongo-ui/providers.tf"), PROVIDER).unwrap();
    let refuses = |variables: &str| tofu("elysia-mongo-ui", &format!("plan {variables}")).exits(1);
    refuses("-var=public=true -var=image_tag=1").says("only over HTTPS").says("settings: SENDER.");
    refuses(r#"-var=settings={MAIL_KEY="x"}"#).says("in Secrets Manager");
}

/// The only call that a plan makes. OpenTofu's mock provider cannot open an ephemeral resource.
fn secrets_manager() -> (Runtime, String) {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = || async { json!({"RandomPassword": PASSWORD}).to_string() };
    runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (runtime, url)
}

fn overrides(root: &str, files: &Tree) -> String {
    let code = |files: &Tree| {
        files
            .filtered(|path| path.ends_with(".tf") && !path.contains('/'))
            .texts()
            .map(|(_, text)| text)
            .collect::<String>()
    };
    let (own, service) = (code(files), code(&files.below("modules/service")));
    let mut modules = vec![(root.to_owned(), &own)];
    let calls = Regex::new(r#"(?m)^module "(\w+)""#).unwrap();
    modules.extend(calls.captures_iter(&own).map(|call| (format!("{root}.module.{}", &call[1]), &service)));

    let mut blocks = String::new();
    let resources = Regex::new(&format!(r#"resource "({REFERRED_TO})" "(\w+)""#)).unwrap();
    for (module, code) in modules {
        for found in resources.captures_iter(code) {
            let address = format!("{module}.{}.{}", &found[1], &found[2]);
            let arn = format!("arn:aws:service:us-east-1:111111111111:{address}");
            writeln!(
                blocks,
                "override_resource {{\ntarget = {address}\nvalues = {{ id = {address:?}, arn = {arn:?} }}\n}}"
            )
            .unwrap();
        }
    }
    for (data, values) in [
        ("aws_availability_zones.all", r#"names = ["a", "b"]"#),
        ("aws_ssm_parameter.amazon_linux", r#"insecure_value = "ami-1""#),
    ] {
        if own.contains(data) {
            writeln!(blocks, "override_data {{\ntarget = {root}.data.{data}\nvalues = {{ {values} }}\n}}").unwrap();
        }
    }
    blocks
}

fn architecture(plan: &Value, module: &str, storage: &str) -> Architecture {
    let all = |kind: &'static str| {
        let found = each(&plan["resource_changes"]).filter(move |it| it["mode"] == "managed" && it["type"] == kind);
        found.filter_map(|it| Some((it["address"].as_str()?.strip_prefix(module)?, &it["change"]["after"])))
    };
    let parsed = |value: &Value| serde_json::from_str::<Value>(value.as_str().unwrap()).unwrap();
    let mut made = Architecture::default();

    for (_, route) in all("aws_route").filter(|(_, route)| route["gateway_id"].is_string()) {
        let users =
            all("aws_route_table_association").filter(|(_, it)| it["route_table_id"] == route["route_table_id"]);
        made.public_subnets.extend(users.map(|(_, it)| text(&it["subnet_id"])));
    }
    for (address, balancer) in all("aws_lb") {
        let what = format!("{} balancer", owner(address));
        made.place(&what, &balancer["subnets"], balancer["internal"] != true);
        made.holders.insert(text(&balancer["security_groups"][0]), what);
    }
    for (address, service) in all("aws_ecs_service") {
        let (what, network) = (format!("{} tasks", owner(address)), &service["network_configuration"][0]);
        made.place(&what, &network["subnets"], network["assign_public_ip"] != false);
        made.holders.insert(text(&network["security_groups"][0]), what);
    }
    for (_, instance) in all("aws_instance") {
        let by_default = all("aws_subnet").any(|(_, subnet)| subnet["map_public_ip_on_launch"] == true);
        made.place("database", &instance["subnet_id"], by_default || instance["associate_public_ip_address"] == true);
        made.holders.insert(text(&instance["vpc_security_group_ids"][0]), "database".to_owned());
        made.safeguard("database", "protected", instance["disable_api_termination"] == true);
        made.safeguard("database", "encrypted", instance["root_block_device"][0]["encrypted"] == true);
    }

    for (_, group) in all("aws_security_group") {
        assert_eq!(each(&group["ingress"]).chain(each(&group["egress"])).next(), None);
    }
    for (kind, is_inward) in
        [("aws_vpc_security_group_ingress_rule", true), ("aws_vpc_security_group_egress_rule", false)]
    {
        for (_, rule) in all(kind) {
            let peer = each(&rule["cidr_ipv4"]).next().unwrap_or(&rule["referenced_security_group_id"]);
            made.rule(&text(&rule["security_group_id"]), is_inward, peer, [&rule["from_port"], &rule["to_port"]]);
        }
    }
    for (address, listener) in all("aws_lb_listener") {
        made.listener(owner(address), &listener["protocol"], &listener["port"]);
    }
    for (address, group) in all("aws_lb_target_group") {
        made.health_check(owner(address), &group["health_check"][0]["path"]);
    }
    for (address, task) in all("aws_ecs_task_definition") {
        let containers = parsed(&task["container_definitions"]);
        for (kind, key) in [("settings", "environment"), ("secrets", "secrets")] {
            made.container(owner(address), kind, each(&containers[0][key]).map(|it| text(&it["name"])));
        }
    }
    for (address, policy) in all("aws_iam_role_policy") {
        made.policy(owner(address), &parsed(&policy["policy"]));
    }
    for (address, secret) in all("aws_secretsmanager_secret") {
        let setting = address.split('"').nth(1).unwrap();
        let fills_it = |(version, _): (&str, _)| {
            version.contains(setting) || (version.ends_with(".database") && setting == "MONGODB_URL")
        };
        made.secret(&secret["name"], all("aws_secretsmanager_secret_version").any(fills_it));
    }

    for (_, volume) in all("aws_ebs_volume") {
        let chooses_it = |(_, policy): (_, &Value)| {
            policy["state"] == "ENABLED" && policy["policy_details"][0]["target_tags"] == volume["tags"]
        };
        made.safeguard("data", "backed up", all("aws_dlm_lifecycle_policy").any(chooses_it));
        made.safeguard("data", "encrypted", volume["encrypted"] == true);
        // A plan does not show a resource's lifecycle.
        let is_kept = volume["final_snapshot"] == true && storage.contains("prevent_destroy = true");
        made.safeguard("data", "outlives a deletion", is_kept);
    }
    for (_, block) in all("aws_s3_bucket_public_access_block") {
        made.safeguard("bucket", "closed", block.as_object().unwrap().values().filter(|on| **on == true).count() == 4);
        made.safeguard("bucket", "encrypted", all("aws_s3_bucket_server_side_encryption_configuration").count() == 1);
        let is_on = |(_, it): (_, &Value)| it["versioning_configuration"][0]["status"] == "Enabled";
        made.safeguard("bucket", "versioned", all("aws_s3_bucket_versioning").any(is_on));
    }
    for (_, distribution) in all("aws_cloudfront_distribution") {
        let viewers = &distribution["default_cache_behavior"][0]["viewer_protocol_policy"];
        made.distribution(distribution["enabled"] == true, viewers);
    }
    made
}
