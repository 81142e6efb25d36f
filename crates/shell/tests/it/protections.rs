//! Hidden and protected paths, and no network: with bubblewrap, and with Landlock alone.

use crate::sandbox::Disk;
use minidsh_shell::{Gap, Sandbox};
use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

impl Disk {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Makes a file that holds "secret".
    fn add(&self, name: &str) -> PathBuf {
        let file = self.path(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "secret").unwrap();
        file
    }

    async fn assert_refused(&self, sandbox: &Sandbox, line: &str) {
        let ran = self.run(sandbox.clone(), line).await;
        assert_ne!(ran.exit.code, 0, "{line}: {}", ran.output);
        assert!(
            !ran.output.contains("secret") && !ran.output.contains("bwrap"),
            "{line}: {}",
            ran.output
        );
    }

    async fn assert_works(&self, sandbox: &Sandbox, line: &str) {
        let ran = self.run(sandbox.clone(), line).await;
        assert_eq!(ran.exit.code, 0, "{line}: {}", ran.output);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_protected_file_can_be_read_but_not_changed_or_moved_aside() {
    let disk = Disk::new();
    let config = disk.add("work/repo/config");
    let sandbox = Sandbox::default().protecting(&config).protecting(disk.path("work/missing"));
    assert_eq!(sandbox.gaps(&disk.path("work")).unwrap(), []);

    disk.assert_works(&sandbox, "cat repo/config && touch repo/other a ../added/b").await;
    for line in [
        "echo x > repo/config",
        "rm repo/config",
        "echo x > new && mv new repo/config",
        "ln repo/config link",
        "chmod 777 repo/config",
        "mv -T repo aside",
        "umount repo/config",
        "echo x > /proc/$PPID/root$PWD/repo/config",
        "touch ../outside",
    ] {
        disk.assert_refused(&sandbox, line).await;
    }
    assert_eq!(fs::read(config).unwrap(), b"secret");
    assert!(!disk.path("work/missing").exists(), "a missing path was made");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn hidden_paths_in_the_workspace_cannot_be_read() {
    let disk = Disk::new();
    disk.add("work/keys/a");
    let own = disk.add("work/keys/own");
    let sandbox = Sandbox::default()
        .hiding(disk.add("work/.env"))
        .hiding(disk.path("work/keys"))
        .revealing(own);

    for line in ["cat .env", "echo x > .env", "cat keys/a", "ls keys", "touch keys/b", "mv .env a"]
    {
        disk.assert_refused(&sandbox, line).await;
    }
    disk.assert_works(&sandbox, "cat keys/own && echo x > new && cat new").await;
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn landlock_alone_hides_what_is_outside_the_roots_and_names_the_rest() {
    let disk = Disk::new();
    disk.add("keys/a");
    std::os::unix::fs::symlink("keys", disk.path("link")).unwrap();
    let inside = disk.add("work/.env");
    let protected = disk.add("work/config");
    let sandbox = Sandbox::default()
        .without_bubblewrap()
        .hiding(disk.path("keys"))
        .revealing(disk.add("keys/own"))
        .hiding(&inside)
        .protecting(&protected);

    for line in ["cat ../keys/a", "cat ../link/a"] {
        disk.assert_refused(&sandbox, line).await;
    }
    disk.assert_works(&sandbox, "cat ../kept ../keys/own <(echo x) && echo x > new && cat new")
        .await;
    let gaps = sandbox.gaps(&disk.path("work")).unwrap();
    assert_eq!(gaps, [Gap::Writable(vec![protected]), Gap::Readable(vec![inside])]);
}

async fn check_no_network(sandbox: Sandbox) {
    let disk = Disk::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    udp.set_nonblocking(true).unwrap();
    let _unix = UnixListener::bind(disk.path("socket")).unwrap();
    let over_tcp = format!(": </dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
    let over_udp = format!("echo x >/dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port());
    let over_unix =
        r#"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("../socket")'"#;

    for line in [&over_tcp, &over_udp, over_unix] {
        disk.assert_works(&sandbox, line).await;
    }
    assert!(udp.recv(&mut [0; 8]).is_ok(), "no datagram arrives even with the network on");

    let sandbox = sandbox.without_network();
    disk.assert_refused(&sandbox, &over_tcp).await;
    disk.run(sandbox.clone(), &over_udp).await;
    let udp_is_refused = udp.recv(&mut [0; 8]).is_err();
    let unix_is_refused = disk.run(sandbox.clone(), over_unix).await.exit.code != 0;
    let has_gap = sandbox.gaps(&disk.path("work")).unwrap() == [Gap::Network];
    assert_eq!(udp_is_refused && unix_is_refused, !has_gap, "UDP is refused: {udp_is_refused}");
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn bubblewrap_cuts_off_tcp_udp_and_unix_sockets() {
    Sandbox::default().support(".".as_ref()).bubblewrap.unwrap();
    check_no_network(Sandbox::default()).await;
}

#[tokio::test]
#[ignore = "needs Landlock and python3"]
async fn landlock_cuts_off_the_network_or_says_that_it_cannot() {
    check_no_network(Sandbox::default().without_bubblewrap()).await;
}

#[tokio::test]
#[ignore = "needs Landlock and bubblewrap"]
async fn a_command_cannot_read_the_environment_of_this_process() {
    let disk = Disk::new();
    let line = format!("cat /proc/{}/environ", std::process::id());
    disk.assert_refused(&Sandbox::default(), &line).await;
    disk.assert_refused(&Sandbox::default().protecting(disk.add("work/a")), &line).await;
}
