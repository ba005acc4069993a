//! The CDK app, compiled strictly and synthesized by the real `cdk`.

use std::fs;
use std::path::Path;

use factory_common::stack::{Extra, Stack};
use serde_json::{Value, json};

use super::architecture::{Architecture, assert_private_until_asked, each, owner, text};
use super::{CERTIFICATE, NAME, PACKS, render, tool};
use crate::bench::Finished;

const SYNTH: [&str; 5] = ["cdk", "synth", "--quiet", "--no-notices", "--no-lookups"];

#[test]
fn every_pack_synthesizes_and_is_private_until_asked() {
    for (pack, fixture) in PACKS {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        render(&Stack::built_in(pack).unwrap(), fixture, Extra::Cdk).write(folder).unwrap();
        // The CDK's linter costs more than a synthesis, so it reads only the pack that has the most.
        let is_largest = pack == "elysia-mongo-ui";
        tool(folder, &SYNTH, &[("CDK_VALIDATION", &is_largest.to_string())]).exits(0);
        let private = architecture(folder);

        let domain = json!({"name": "example.com", "certificateArn": CERTIFICATE});
        synth_with(folder, json!({"public": true, "certificateArn": CERTIFICATE, "domain": domain})).exits(0);
        assert_private_until_asked(pack, &private, &architecture(folder));

        if is_largest {
            let wrong = json!({"public": true, "imageTag": "1", "settings": {"MAIL_KEY": "x"}});
            synth_with(folder, wrong)
                .exits(1)
                .says("only over HTTPS")
                .says("settings: SENDER.")
                .says("in Secrets Manager");
        }
    }
}

/// With other options, and without compiling or linting again, which is most of the cost.
fn synth_with(folder: &Path, options: Value) -> Finished {
    let script = format!(
        "import {{ config }} from './build/config.js'; Object.assign(config, {options}); await import('./build/main.js');"
    );
    fs::write(folder.join("other.js"), script).unwrap();
    tool(folder, &[&SYNTH[..], &["--app", "node other.js"]].concat(), &[("CDK_VALIDATION", "false")])
}

/// Puts a resource's own id in the place of each reference to it.
fn resolve(value: &mut Value) {
    if let Some(id) = value.get("Ref").or(value.pointer("/Fn::GetAtt/0")) {
        *value = id.clone();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(resolve),
        Value::Object(fields) => fields.values_mut().for_each(resolve),
        _ => {}
    }
}

fn architecture(folder: &Path) -> Architecture {
    let template = fs::read_to_string(folder.join(format!("cdk.out/{NAME}.template.json"))).unwrap();
    assert!(!template.contains("INJECTED"));
    let mut template: Value = serde_json::from_str(&template).unwrap();
    resolve(&mut template);
    let resources = template["Resources"].as_object().unwrap();
    let all = |kind: &'static str| {
        let found = resources.iter().filter(move |(_, resource)| resource["Type"] == format!("AWS::{kind}"));
        found.map(|(id, resource)| (id.as_str(), &resource["Properties"]))
    };
    let is_kept = |id: &str| text(&resources[id]["DeletionPolicy"]).starts_with("Retain");
    let mut made = Architecture::default();

    for (_, route) in all("EC2::Route").filter(|(_, route)| route["GatewayId"].is_string()) {
        let users =
            all("EC2::SubnetRouteTableAssociation").filter(|(_, it)| it["RouteTableId"] == route["RouteTableId"]);
        made.public_subnets.extend(users.map(|(_, it)| text(&it["SubnetId"])));
    }
    for (id, balancer) in all("ElasticLoadBalancingV2::LoadBalancer") {
        let what = format!("{} balancer", owner(id));
        made.place(&what, &balancer["Subnets"], balancer["Scheme"] != "internal");
        made.holders.insert(text(&balancer["SecurityGroups"][0]), what);
    }
    for (id, service) in all("ECS::Service") {
        let (what, network) = (format!("{} tasks", owner(id)), &service["NetworkConfiguration"]["AwsvpcConfiguration"]);
        made.place(&what, &network["Subnets"], network["AssignPublicIp"] != "DISABLED");
        made.holders.insert(text(&network["SecurityGroups"][0]), what);
    }
    for (_, instance) in all("EC2::Instance") {
        let subnet = &resources[&text(&instance["SubnetId"])]["Properties"];
        made.place("database", &instance["SubnetId"], subnet["MapPublicIpOnLaunch"] == true);
        made.holders.insert(text(&instance["SecurityGroupIds"][0]), "database".to_owned());
        made.safeguard("database", "protected", instance["DisableApiTermination"] == true);
        made.safeguard("database", "encrypted", instance["BlockDeviceMappings"][0]["Ebs"]["Encrypted"] == true);
    }

    for (kind, is_inward, peer) in [
        ("EC2::SecurityGroupIngress", true, "SourceSecurityGroupId"),
        ("EC2::SecurityGroupEgress", false, "DestinationSecurityGroupId"),
    ] {
        let inline = all("EC2::SecurityGroup")
            .flat_map(|(id, group)| each(&group[&kind["EC2::".len()..]]).map(move |rule| (id.to_owned(), rule)));
        for (group, rule) in all(kind).map(|(_, rule)| (text(&rule["GroupId"]), rule)).chain(inline) {
            made.rule(
                &group,
                is_inward,
                rule.get(peer).unwrap_or(&rule["CidrIp"]),
                [&rule["FromPort"], &rule["ToPort"]],
            );
        }
    }
    for (id, listener) in all("ElasticLoadBalancingV2::Listener") {
        made.listener(owner(id), &listener["Protocol"], &listener["Port"]);
    }
    for (id, group) in all("ElasticLoadBalancingV2::TargetGroup") {
        made.health_check(owner(id), &group["HealthCheckPath"]);
    }
    for (id, task) in all("ECS::TaskDefinition") {
        for (kind, key) in [("settings", "Environment"), ("secrets", "Secrets")] {
            made.container(owner(id), kind, each(&task["ContainerDefinitions"][0][key]).map(|it| text(&it["Name"])));
        }
    }
    for (id, policy) in all("IAM::Policy") {
        made.policy(owner(id), &policy["PolicyDocument"]);
    }
    // Only the CDK needs the password apart from the URL.
    for (_, secret) in all("SecretsManager::Secret").filter(|(_, it)| !text(&it["Name"]).ends_with("-password")) {
        let value = secret.get("SecretString");
        assert!(value.is_none_or(|value| text(value).contains("app:{{resolve:secretsmanager:")), "{secret}");
        made.secret(&secret["Name"], value.or(secret.get("GenerateSecretString")).is_some());
    }

    for (id, volume) in all("EC2::Volume") {
        let chooses_it = |(_, policy): (_, &Value)| {
            let tag = &policy["PolicyDetails"]["TargetTags"][0];
            policy["State"] == "ENABLED" && each(&volume["Tags"]).any(|own| own == tag)
        };
        made.safeguard("data", "backed up", all("DLM::LifecyclePolicy").any(chooses_it));
        made.safeguard("data", "encrypted", volume["Encrypted"] == true);
        made.safeguard("data", "outlives a deletion", is_kept(id));
    }
    for (_, bucket) in all("S3::Bucket") {
        let blocks = bucket["PublicAccessBlockConfiguration"].as_object().unwrap();
        made.safeguard("bucket", "closed", blocks.values().filter(|on| **on == true).count() == 4);
        made.safeguard("bucket", "encrypted", bucket["BucketEncryption"].is_object());
        made.safeguard("bucket", "versioned", bucket["VersioningConfiguration"]["Status"] == "Enabled");
    }
    for (_, distribution) in all("CloudFront::Distribution") {
        let config = &distribution["DistributionConfig"];
        made.distribution(config["Enabled"] == true, &config["DefaultCacheBehavior"]["ViewerProtocolPolicy"]);
    }
    made
}
