package patchwall;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Usage: BUNDLE STORE. Java cannot trust a PEM bundle, and keytool takes one certificate at each start. */
public final class TrustStore {
    public static void main(String[] arguments) throws Exception {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        try (InputStream bundle = new FileInputStream(arguments[0]); OutputStream out = new FileOutputStream(arguments[1])) {
            for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(bundle)) {
                store.setCertificateEntry("host" + store.size(), each);
            }
            store.store(out, "changeit".toCharArray());
        }
    }
}
