//! Pulls a stack pack's service images and builds its sandbox image.

use std::collections::HashMap;
use std::sync::LazyLock;

use bollard::errors::Error;
use bollard::query_parameters::{BuildImageOptions, InspectImageOptions};
use factory_common::archive;
use factory_common::program::setting;
use factory_common::stack::Stack;
use futures_util::StreamExt;
use regex::Regex;

use super::registry::Registry;
use super::{Engine, Log, SandboxError};

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid"));
const PROXY_SETTINGS: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

impl Engine {
    pub async fn missing_images(&self, stack: &Stack) -> Result<Vec<String>, SandboxError> {
        let mut missing = Vec::new();
        for image in stack.images() {
            match self.docker.inspect_image(&image, None::<InspectImageOptions>).await {
                Ok(_) => {}
                Err(Error::DockerResponseServerError { status_code: 404, .. }) => missing.push(image),
                Err(other) => return Err(other.into()),
            }
        }
        Ok(missing)
    }

    /// Gets whatever is missing, calling `starting` with each image's name first.
    pub async fn prepare(&self, stack: &Stack, starting: impl Fn(&str)) -> Result<(), SandboxError> {
        let _one_at_a_time = self.preparing.lock().await;
        for image in self.missing_images(stack).await? {
            starting(&image);
            if let Some(registry) = Registry::configured() {
                match self.pull_from(&registry, &image).await {
                    Ok(()) => continue,
                    Err(cause) => {
                        tracing::warn!("FACTORY_REGISTRY did not give {image} ({cause}); getting it as usual")
                    }
                }
            }
            match image == stack.image() {
                true => self.build(stack, image).await?,
                false => self.pull(&image, None).await.map_err(|cause| SandboxError::Pull { image, cause })?,
            }
        }
        Ok(())
    }

    async fn build(&self, stack: &Stack, image: String) -> Result<(), SandboxError> {
        let failed = |cause: String| SandboxError::Build { image: image.clone(), cause };
        let bundle = match setting("FACTORY_CA_BUNDLE").or_else(|| setting("SSL_CERT_FILE")) {
            Some(path) => std::fs::read(&path).map_err(|cause| failed(format!("cannot read {path}: {cause}")))?,
            None => Vec::new(),
        };
        let mut context = stack.image_context();
        context.add("ca-bundle.crt", bundle).map_err(|cause| failed(cause.to_string()))?;

        let has_bridge = self.docker.inspect_network("bridge", None).await.is_ok();
        let proxies: HashMap<_, _> =
            PROXY_SETTINGS.iter().filter_map(|name| Some(((*name).to_owned(), setting(name)?))).collect();
        let options = BuildImageOptions {
            dockerfile: "Dockerfile".to_owned(),
            t: Some(image.clone()),
            networkmode: setting("FACTORY_BUILD_NETWORK").or_else(|| (!has_bridge).then(|| "host".to_owned())),
            buildargs: Some(proxies),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let log = Log::default();
        let mut steps =
            self.docker.build_image(options, None, Some(bollard::body_full(archive::pack(&context)?.into())));
        while let Some(step) = steps.next().await {
            match step {
                Ok(step) => log.push(step.stream.unwrap_or_default().as_bytes()),
                Err(cause) => {
                    let output = COLOUR.replace_all(&log.text(), "").into_owned();
                    let mut last: Vec<&str> =
                        output.lines().rev().filter(|line| !line.trim().is_empty()).take(5).collect();
                    last.reverse();
                    return Err(failed(format!("{} ({cause})", last.join(" | "))));
                }
            }
        }
        Ok(())
    }
}
