import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "@playwright/test";
import Provider from "oidc-provider";
import { expect, filesOf, link, startServer, upload } from "./support";

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const heading = (page) => page.getByRole("heading", { level: 1 });

async function visitor(browser, server, url) {
  const page = await (await browser.newContext({ baseURL: server.origin })).newPage();
  await page.goto(url);
  return page;
}

async function invite(owner, name, role) {
  await link(owner, "Team").click();
  await owner.getByLabel("Name or e-mail address").fill(name);
  await owner.getByLabel("Role", { exact: true }).selectOption(role);
  await button(owner, "Invite").click();
  return owner.getByLabel("Invitation link").inputValue();
}

let server = { link: "", origin: "", stop: async () => {} };
test.afterEach(() => server.stop());

test("invite, sign in, upload, comment, share, revoke", async ({ browser }) => {
  server = await startServer();
  const owner = await visitor(browser, server, server.link);
  const member = await visitor(browser, server, await invite(owner, "colleague", "uploader"));
  await member.getByLabel("New password").fill("a long password");
  await button(member, "Set the password").click();
  await button(member, "Sign out").click();
  await member.goto("/projects/team");
  await member.getByLabel("Name").fill("colleague");
  await member.getByLabel("Password").fill("a long password");
  await button(member, "Sign in").click();
  await expect(heading(member)).toHaveText("team");
  await expect(link(member, "Team")).toHaveCount(0);

  await upload(member, "team", filesOf("nodups"));
  const run = member.url();
  await member.locator(".finding .chip a").click();
  await member.getByPlaceholder("Comment on the THUNK_0_2 in ok").fill("<b>Needs</b> a bang");
  await link(member, "types").click();
  await button(member, "Comment").click();
  await expect(member.locator(".comment")).toContainText("<b>Needs</b> a bang");

  await owner.goto(`${run}/heap`);
  await expect(owner.locator(".comment")).toHaveCount(0);
  await owner.goto(`${run}/centre?module=Main&name=nodups'.ok`);
  await expect(owner.locator(".comment")).toContainText("colleague");
  await link(owner.locator(".comment"), "the THUNK_0_2 in ok").click();
  await expect(owner.locator(".mark.focus")).toContainText("THUNK_0_2");

  await member.goto(`${run}/settings`);
  await member.getByLabel("Whom it is for").fill("a maintainer");
  await button(member, "Make a link").click();
  const guest = await visitor(browser, server, await member.getByLabel("Share link").inputValue());
  await expect(guest.locator(".finding")).toContainText("A lazy loop argument");
  await expect(guest.locator(".comments, .uploader")).toHaveCount(0);
  await link(guest, "Flame graph").click();
  await expect(guest.locator(".flame")).toBeVisible();

  await link(member, "Back to the run's settings").click();
  await button(member, "Revoke").click();
  await expect(button(member, "Revoke")).toHaveCount(0);
  await guest.reload();
  await expect(heading(guest)).toHaveText("Sign in");
});

test("a project's trend marks a regression and opens its comparison", async ({ browser }) => {
  server = await startServer();
  const page = await visitor(browser, server, server.link);
  for (const program of ["nodups-fixed", "nodups"]) await upload(page, "trend", filesOf(program));
  await page.goto("/projects/trend");
  await page.getByLabel("Plot a cost centre").fill("Main.nodups'.ok");
  await page.locator(".trend", { hasText: "Allocated by Main.nodups'.ok" }).locator(".regressed").click();
  await expect(page.locator("section", { hasText: "New findings" })).toContainText("A lazy loop argument");
});

async function withProvider(flags) {
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const issuer = `http://127.0.0.1:${http.address().port}`;
  const own = await startServer(["--oidc-issuer", issuer, "--oidc-client-id", "scope", ...flags], {
    THUNKSCOPE_OIDC_CLIENT_SECRET: "secret",
  });
  const provider = new Provider(issuer, {
    clients: [{ client_id: "scope", client_secret: "secret", redirect_uris: [`${own.origin}/sign-in/sso/callback`] }],
    claims: { email: ["email"] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    findAccount: (_, accountId) => ({
      accountId,
      claims: () => ({ sub: accountId, email: `${accountId}@example.org` }),
    }),
  });
  http.on("request", provider.callback());
  server = { ...own, stop: () => own.stop().then(() => http.close()) };
}

async function signOn(browser, url, login) {
  const page = await visitor(browser, server, url);
  // The provider's own pages ask for a web font.
  await page.route(
    (address) => address.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  await link(page, "Continue with single sign-on").click();
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
  return page;
}

test("single sign-on admits only those who were invited", async ({ browser }) => {
  await withProvider([]);
  await expect((await signOn(browser, "/", "stranger")).locator("main")).toContainText("Ask an administrator");
  const invitation = await invite(await visitor(browser, server, server.link), "colleague", "administrator");
  await expect(link(await signOn(browser, invitation, "c1"), "Team")).toBeVisible();
  const again = await signOn(browser, "/account", "c1");
  await expect(heading(again)).toHaveText("colleague");
  await again.goto("/sign-in/sso/callback?code=x&state=forged");
  await expect(again.locator("main")).toContainText("not started in this browser");
});

test("single sign-on can admit everyone whom the provider knows", async ({ browser }) => {
  await withProvider(["--oidc-role", "viewer"]);
  await expect((await signOn(browser, "/account", "newcomer")).locator("main")).toContainText(
    /newcomer@example.org.*viewer/s,
  );
});
