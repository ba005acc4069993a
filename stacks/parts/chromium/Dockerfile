# Chromium without its desktop interface, and a font for each kind that a plan's `look` can ask for.
# It draws without a graphics card, so the drivers that Debian adds are removed.
FROM base AS browser
RUN apt-get update \
 && apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
      chromium-headless-shell fonts-inter-variable fonts-jetbrains-mono fonts-noto-color-emoji \
      fonts-quicksand fonts-sil-charis \
 && apt-get clean \
 && rm -rf /var/lib/apt/lists/* /usr/lib/*/libLLVM* /usr/lib/*/libgallium* /usr/lib/*/libz3*
COPY fonts.conf /etc/fonts/conf.d/10-pages.conf
ENV CHROMIUM_PATH=/usr/bin/chromium-headless-shell
