//! The user's own image registry, from which workers pull a pack's images rather than each building them.

use bollard::auth::DockerCredentials;
use bollard::errors::Error;
use bollard::query_parameters::{CreateImageOptions, PushImageOptions, TagImageOptions};
use factory_common::program::setting;
use factory_common::stack::Stack;
use futures_util::TryStreamExt;

use super::{Engine, SandboxError};

pub(super) struct Registry {
    /// Such as `registry.example.com/factory`.
    prefix: String,
    login: Option<DockerCredentials>,
}

impl Registry {
    pub(super) fn configured() -> Option<Self> {
        let address = setting("FACTORY_REGISTRY")?;
        // An image's name has no scheme; the engine chooses one.
        let prefix = address.rsplit("://").next()?.trim_end_matches('/').to_owned();
        let login = setting("FACTORY_REGISTRY_USER").map(|user| DockerCredentials {
            username: Some(user),
            password: setting("FACTORY_REGISTRY_PASSWORD"),
            serveraddress: prefix.split('/').next().map(str::to_owned),
            ..Default::default()
        });
        Some(Self { prefix, login })
    }

    fn name_of(&self, image: &str) -> String {
        format!("{}/{}", self.prefix, image.rsplit('/').next().unwrap_or(image))
    }
}

fn repository_and_tag(image: &str) -> (&str, &str) {
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"))
}

impl Engine {
    pub(super) async fn pull(&self, image: &str, login: Option<DockerCredentials>) -> Result<(), Error> {
        let options = CreateImageOptions { from_image: Some(image.to_owned()), ..Default::default() };
        self.docker.create_image(Some(options), None, login).try_for_each(async |_| Ok(())).await
    }

    /// Gives the image its usual name, so that nothing else need know where it came from.
    pub(super) async fn pull_from(&self, registry: &Registry, image: &str) -> Result<(), Error> {
        let there = registry.name_of(image);
        self.pull(&there, registry.login.clone()).await?;
        self.rename(&there, image).await
    }

    async fn push_to(&self, registry: &Registry, image: &str) -> Result<(), Error> {
        let there = registry.name_of(image);
        self.rename(image, &there).await?;
        let (repository, tag) = repository_and_tag(&there);
        let options = PushImageOptions { tag: Some(tag.to_owned()), ..Default::default() };
        self.docker.push_image(repository, Some(options), registry.login.clone()).try_for_each(async |_| Ok(())).await
    }

    async fn rename(&self, image: &str, name: &str) -> Result<(), Error> {
        let (repository, tag) = repository_and_tag(name);
        let options = TagImageOptions { repo: Some(repository.to_owned()), tag: Some(tag.to_owned()) };
        self.docker.tag_image(image, Some(options)).await
    }

    /// Builds whatever is missing first, and calls `starting` with each image's name in the registry.
    pub async fn push(&self, stack: &Stack, starting: impl Fn(&str)) -> Result<(), SandboxError> {
        let registry = Registry::configured().ok_or(SandboxError::NoRegistry)?;
        self.prepare(stack, |image| tracing::info!("preparing {image}")).await?;
        for image in stack.images() {
            let there = registry.name_of(&image);
            starting(&there);
            self.push_to(&registry, &image).await.map_err(|cause| SandboxError::Push { image: there, cause })?;
        }
        Ok(())
    }
}
