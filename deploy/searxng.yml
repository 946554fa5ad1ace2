# For the compose profile "search". The secret key comes from SEARXNG_SECRET.
use_default_settings: true

search:
  formats: [html, json]  # without json, SearXNG refuses goalcrawl with 403

server:
  limiter: false  # it allows four JSON requests an hour, and goalcrawl keeps its own pace

# These ship disabled. They help where the usual engines are blocked.
# engines:
#   - {name: bing, disabled: false}
#   - {name: baidu, disabled: false}
