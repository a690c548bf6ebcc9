//! Certificates for a cluster, made by `openssl` as the manual says.

use super::rig::Rig;

const NEW_CERTIFICATE: &str =
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";

/// Makes a certificate authority in the rig's folder, and a certificate from it for each name. Each
/// has a `.pem` and a `.key` file, and is valid for the IP address `address`.
pub(crate) fn make_certificates(rig: &Rig, authority: &str, names: &[&str], address: &str) {
    rig.shell(&format!(
        "{NEW_CERTIFICATE} -subj /CN={authority} -keyout {authority}.key -out {authority}.pem"
    ))
    .assert_status(0);
    for name in names {
        rig.shell(&format!(
            "{NEW_CERTIFICATE} -subj /CN={name} -keyout {name}.key -out {name}.pem -CA \
             {authority}.pem -CAkey {authority}.key -addext basicConstraints=CA:FALSE -addext \
             subjectAltName=IP:{address}"
        ))
        .assert_status(0);
    }
}
