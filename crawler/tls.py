"""Which certificates are trusted."""

import os
import platform
import ssl
from functools import cache


@cache
def trusted_certificates() -> ssl.SSLContext:
    """The system's, unless SSL_CERT_FILE or SSL_CERT_DIR names others.

    OpenSSL finds Linux's by itself, but does not read the Keychain of macOS. truststore is kept off Linux,
    where it would load the whole bundle again for each connection.
    """
    if platform.system() == "Linux" or os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        context = ssl.create_default_context()
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    return context
