//! The generated client against a real Gitea.

#![cfg(test)]

#[path = "../../server.rs"]
mod server;

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use futures_util::future::{ready, try_join_all};
use gitea_api::models::Problem;
use gitea_api::runtime::auth::{OAuth2, Token};
use gitea_api::{Bookmark, Error, ErrorKind, GiteaClient, Secret, Upload};

use self::server::{Server, Site};

const USER: &str = "owner";
const PASSWORD: &str = "пароль: a&b+c";
const REPO: &str = "notes";

/// A server with one user, who has one private repository.
struct Gitea {
    server: Server,
    anonymous: GiteaClient,
    /// Carries `token` in a header.
    client: GiteaClient,
    token: Secret,
}

impl Gitea {
    async fn start() -> Self {
        let site = Site::new();
        let config = site.folder.path().join("app.ini");
        let port = site.address.port().to_string();
        std::fs::write(&config, include_str!("app.ini").replace("{port}", &port)).unwrap();
        let gitea = |arguments: &str| {
            let mut command = site.command("gitea");
            command.arg("--work-path").arg(site.folder.path()).arg("--config").arg(&config);
            command.args(arguments.split(' '));
            command
        };
        let mut add_user =
            gitea("admin user create --email owner@gitea.invalid --must-change-password=false");
        add_user.args(["--username", USER, "--password", PASSWORD]);
        for mut step in [gitea("migrate"), add_user] {
            let output = step.output().unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        let mut web = gitea("web");
        let server = site.serve(&mut web);

        let anonymous = GiteaClient::builder().base_url(server.url()).build().unwrap();
        let tokens = anonymous.with_login(USER, PASSWORD).tokens();
        let token = tokens.create(USER, "tests", ["all"]).await.unwrap();
        let client = anonymous.with_token(token.clone());
        client.repos().create(REPO).auto_init(true).await.unwrap();
        Self { server, anonymous, client, token }
    }

    async fn add_issues(&self, count: i64) {
        for number in 1..=count {
            let issue = self.client.issues().create(USER, REPO, "Задача").await.unwrap();
            assert_eq!((issue.number, &*issue.title, issue.closed_at), (number, "Задача", None));
        }
    }

    /// Does what a person would in a browser, and gives the app's refresh token.
    async fn let_in(&self, id: &str, secret: &Secret) -> Secret {
        let (web, back) = (self.anonymous.web(), self.server.url());
        let signed_in = web.sign_in(USER, PASSWORD).await.unwrap_err();
        assert!(signed_in.outcome_unknown(), "{signed_in}");
        let cookie = |name| in_header(&signed_in, "set-cookie", name);
        let web = self.anonymous.with_session(cookie("i_like_gitea=")).web();
        web.authorize(id, &back).await.unwrap();
        let granted = web.grant(id, &back, cookie("_csrf=")).await.unwrap_err();
        let code = in_header(&granted, "location", "code=");
        self.anonymous.apps().redeem(id, secret.clone(), &back, code).await.unwrap()
    }
}

/// The last value after `start` in the headers of that name.
fn in_header<'a>(redirect: &'a Error, name: &str, start: &str) -> &'a str {
    let mut lines = redirect.headers().unwrap().get_all(name).iter().rev();
    let (_, rest) = lines.find_map(|line| line.to_str().unwrap().split_once(start)).unwrap();
    rest.split([';', '&']).next().unwrap()
}

#[tokio::test]
#[ignore = "needs Gitea from .ci/install"]
async fn each_credential_is_accepted_and_each_error_is_typed() {
    let Gitea { server, anonymous, client, token } = &Gitea::start().await;
    let by_key = anonymous.with_url_key(token.clone());
    for client in [client, &by_key, &anonymous.with_login(USER, PASSWORD)] {
        assert_eq!(client.user().name().await.unwrap(), USER);
    }

    let stranger = anonymous.with_login(USER, "another password");
    for (error, kind) in [
        (anonymous.user().name().await.unwrap_err(), ErrorKind::Unauthorized),
        (stranger.user().name().await.unwrap_err(), ErrorKind::Unauthorized),
        (by_key.issues().list(USER, "none").await.unwrap_err(), ErrorKind::NotFound),
        (client.repos().create(REPO).await.unwrap_err(), ErrorKind::Conflict),
        (client.repos().create("two words").await.unwrap_err(), ErrorKind::Validation),
    ] {
        assert_eq!((error.kind(), error.outcome_unknown()), (kind, false), "{error}");
        let problem: Problem = error.body_as().unwrap();
        assert_eq!(problem.message, error.message());
        assert_eq!(problem.url, format!("{}/api/swagger", server.url()));
    }
}

#[tokio::test]
#[ignore = "needs Gitea from .ci/install"]
async fn links_lead_through_a_list_and_a_bookmark_holds_no_key() {
    let gitea = Gitea::start().await;
    gitea.add_issues(5).await;
    // Gitea copies the whole query into its links.
    let by_key = gitea.anonymous.with_url_key(gitea.token.clone());
    let mut pages = by_key.issues().list(USER, REPO).limit(2).pages();
    let first = pages.try_next().await.unwrap().unwrap();
    assert_eq!((first.items.len(), first.total, first.has_more), (2, Some(5), true));
    let stored = serde_json::to_string(pages.bookmark()).unwrap();
    assert!(!format!("{stored} {first:?}").contains(gitea.token.expose()));

    let bookmark: Bookmark = serde_json::from_str(&stored).unwrap();
    for pages in [pages, gitea.client.issues().list(USER, REPO).limit(2).pages().resume(bookmark)] {
        let rest: Vec<_> = pages.items().map_ok(|issue| issue.number).try_collect().await.unwrap();
        assert_eq!(rest, [3, 2, 1]);
    }
}

#[tokio::test]
#[ignore = "needs Gitea from .ci/install"]
async fn after_a_rename_reads_follow_and_a_write_fails() {
    let gitea = Gitea::start().await;
    gitea.add_issues(3).await;
    gitea.client.repos().rename(USER, REPO, "renamed").await.unwrap();
    for client in [&gitea.client, &gitea.anonymous.with_url_key(gitea.token.clone())] {
        let error = client.issues().create(USER, REPO, "Lost").await.unwrap_err();
        assert_eq!((error.kind(), error.status().unwrap().as_u16()), (ErrorKind::Rejected, 301));
        assert!(!format!("{error:?} {:?}", error.headers()).contains(gitea.token.expose()));

        let issues = client.issues().list(USER, REPO).limit(2).items().map_ok(|it| it.number);
        assert_eq!(issues.try_collect::<Vec<_>>().await.unwrap(), [3, 2, 1]);
        let readme = client.files().raw(USER, REPO, "README.md").await.unwrap().unwrap();
        assert!(readme.bytes(100).await.unwrap().starts_with(b"# notes"));
    }
}

#[tokio::test]
#[ignore = "needs Gitea from .ci/install"]
async fn files_forms_and_text_arrive_as_they_were_sent() {
    const BYTES: &[u8] = b"\x00\xff\r\n";
    let gitea = Gitea::start().await;
    let (client, path) = (&gitea.client, "папка/a b#1.bin");
    client.files().create(USER, REPO, path, "AP8NCg==").await.unwrap();
    let file = client.files().raw(USER, REPO, path).await.unwrap().unwrap();
    let etag = file.headers()["etag"].to_str().unwrap().to_owned();
    assert_eq!(file.bytes(4).await.unwrap(), BYTES);
    let newer = client.files().raw(USER, REPO, path).header("if-none-match", &etag);
    assert!(newer.await.unwrap().is_none());

    gitea.add_issues(1).await;
    let upload = Upload::bytes("файл.txt", BYTES);
    let url = client.issues().attach(USER, REPO, 1, upload).await.unwrap();
    assert_eq!(client.download(&url).signed().await.unwrap().bytes(4).await.unwrap(), BYTES);
    assert_eq!(gitea.anonymous.download(&url).await.unwrap_err().kind(), ErrorKind::NotFound);

    let name = "a&b=c + 100% ё";
    assert_eq!(client.labels().create(USER, REPO, name, "#ff0000").await.unwrap(), name);
    let html = client.markdown().render("**Жирный**").await.unwrap();
    assert!(html.ends_with("<strong>Жирный</strong></p>\n"), "{html}");
}

#[tokio::test]
#[ignore = "needs Gitea from .ci/install"]
async fn one_refresh_serves_all_callers_and_its_token_is_saved() {
    let gitea = Gitea::start().await;
    let app = gitea.client.apps().create("tests", [gitea.server.url()]).await.unwrap();
    let first = gitea.let_in(&app.client_id, &app.client_secret).await;
    let saved = Arc::new(Mutex::new(Vec::new()));
    let client = |refresh_token: &Secret| {
        let saved = Arc::clone(&saved);
        let grant = OAuth2::refresh_token(&*app.client_id, refresh_token.clone(), move |next| {
            saved.lock().unwrap().push(next);
            ready(Ok(()))
        });
        let grant = grant.client_secret(app.client_secret.clone());
        gitea.anonymous.with_app(grant.access_token(Token::new("revoked")))
    };

    let user = client(&first).user();
    let names = try_join_all((0..8).map(|_| user.name().into_future())).await.unwrap();
    assert_eq!(names, [USER; 8]);
    let [second] = saved.lock().unwrap().clone().try_into().unwrap();
    assert_eq!(client(&second).user().name().await.unwrap(), USER);

    let error = client(&first).user().name().await.unwrap_err();
    assert_eq!(
        (error.kind(), error.code()),
        (ErrorKind::Unauthorized, Some("unauthorized_client"))
    );
}
