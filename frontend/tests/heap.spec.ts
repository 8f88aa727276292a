import { expect, fixture, link, openDemo, param, test, upload } from "./support";

async function pointOf(page, across, down) {
  const box = await page.locator(".plot").boundingBox();
  return [box.x + box.width * across, box.y + box.height * down];
}

test("hovering names a band, marks its row, and a click isolates it", async ({ page }) => {
  await openDemo(page, "stats", "/heap?heap=hT.hp");
  await page.mouse.move(...(await pointOf(page, 0.35, 0.8)));
  await expect(page.locator(".tooltip")).toContainText(/THUNK_2_0.*MB/);
  await expect(link(page.getByRole("table"), "THUNK_2_0")).toHaveClass(/lit/);
  await page.mouse.click(...(await pointOf(page, 0.35, 0.8)));
  await expect(page.locator(".legend li")).toHaveText(["THUNK_2_0"]);
  await link(page.locator(".legend"), "THUNK_2_0").click();
  await expect(page.locator("section", { hasText: "Sites" })).toContainText("field 2 of Stats");
});

test("dragging zooms in time, and the table follows", async ({ page }) => {
  await openDemo(page, "stats", "/heap?heap=hT.hp");
  const row = page.getByRole("row", { name: /THUNK_2_0/ });
  await expect(row).toContainText("31.8 MB");
  await page.mouse.move(...(await pointOf(page, 0.65, 0.5)));
  await page.mouse.down();
  await page.mouse.move(...(await pointOf(page, 0.95, 0.5)), { steps: 3 });
  await page.mouse.up();
  await expect(row).not.toContainText("31.8 MB");
  expect(Number(param(page, "from"))).toBeGreaterThan(0.05);
  await page.locator(".narrowing a").click();
  await expect(row).toContainText("31.8 MB");
});

test("the kind of chart, the number of bands and the filter", async ({ page }) => {
  await openDemo(page, "nodups", "/heap?heap=hT.hp");
  await link(page, "5").click();
  await expect(page.locator(".legend li")).toHaveCount(6);
  await expect(page.locator(".legend li").last()).toContainText("other");
  await link(page, "Normalised").click();
  await expect(page.locator(".plot")).toContainText("100%");
  await link(page, "Lines").click();
  await expect(page.locator(".plot polygon")).toHaveCount(0);
  await page.getByLabel("Filter bands").fill("ARR_WORDS");
  await expect(page.locator("tbody tr")).toHaveCount(1);
});

test("a label keeps its colour from run to run", async ({ page }) => {
  const colours = [];
  for (const run of ["stats", "tally"]) {
    await openDemo(page, run, "/heap?heap=hT.hp&filter=STACK");
    colours.push(await page.locator(".legend rect").first().getAttribute("fill"));
  }
  expect(colours[0]).toMatch(/^#/);
  expect(colours[1]).toBe(colours[0]);
});

test("the heap at its peak, and at a chosen moment, as a flame graph", async ({ page }) => {
  await openDemo(page, "stats", "/heap");
  await link(page, "The heap at its peak").click();
  await expect(page.locator(".flame g", { hasText: "observe" })).toBeVisible();
  await expect(page.locator(".stats")).toContainText("4 of 13");
  await page.goBack();
  await page.mouse.click(...(await pointOf(page, 0.97, 0.1)));
  await expect(page.locator(".stats")).toContainText("13 of 13");
});

test("retainer sets are resolved, and a biography is explained", async ({ page }) => {
  await upload(
    page,
    "rare",
    ["hr.hp", "hr.prof", "hb.hp"].map((name) => fixture(`stats/9.10-auto/extra/${name}`)),
  );
  await link(page, "Heap").click();
  await link(page, "biography").click();
  await expect(page.locator("main")).toContainText("DRAG will not be used again");
  await link(page, "retainer").click();
  await expect(page.locator("main")).toContainText("what one set of retainers keeps alive");
  await page.locator("tbody a").first().click();
  await expect(page.locator(".trail").first()).toContainText(/observe|summarise|SYSTEM/);
});
