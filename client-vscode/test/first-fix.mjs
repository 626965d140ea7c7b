// A newcomer's first fix, in the example project. Its two bugs are in two files.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";

const DEBUG = "Hierarchically debug this function";
const WRONG_CALL = /^0, expected 5 for copies=10/;

export function steps(vscode, root) {
  const { page, panel } = vscode;
  const saved = (file) => fs.readFileSync(`${root}/bookshop/bookshop/${file}`, "utf8");

  return {
    async "first use"() {
      await vscode.row("pytest.ini").waitFor();
      await vscode.open("checkout.py");
      await page.getByText("hierdebug: no model").waitFor();
    },

    async walkthrough() {
      await vscode.command("Welcome: Open Walkthrough");
      await vscode.choice("with hierdebug").click();
      await page.getByText("Review the fix", { exact: true }).first().waitFor();
      await vscode.screenshot("walkthrough");
      await vscode.command("View: Close Editor");
      await vscode.open("checkout.py");
    },

    async "the interpreter is Python Environments', and its error has that picker as a button"() {
      await vscode.codeAction("subtotal = 0", DEBUG);
      const error = vscode.toast("/no/such/python");
      assert.doesNotMatch(await error.innerText(), /--python/);
      await error.getByRole("button", { name: "Select Interpreter" }).click();
      await vscode.toast("Another environment is selected").waitFor();
      await vscode.clearToasts();
    },

    async "a cancel straight after the command, and one from the progress"() {
      // Nothing but a cancel ends these runs.
      fs.writeFileSync(`${root}/signals/hold`, "");
      await vscode.line("subtotal = 0").click();
      await vscode.key("hierdebug.ui.debug");
      await vscode.key("hierdebug.ui.cancel");
      await vscode.toast("was cancelled").waitFor();
      await vscode.clearToasts();

      await vscode.key("hierdebug.ui.debug");
      await vscode.toast("Debugging order_total").getByRole("button", { name: "Cancel" }).click();
      await vscode.toast("was cancelled").waitFor();
      await vscode.clearToasts();
      fs.renameSync(`${root}/signals/hold`, `${root}/signals/hold-fixed`);
    },

    async "no key is lost as the panel opens, the explanation arrives and the run ends"() {
      await vscode.command("View: Show Explorer");
      await vscode.row("pytest.ini").waitFor();
      await vscode.line("subtotal = 0").click();
      await page.keyboard.press("End");
      await vscode.key("hierdebug.ui.debug");
      await page.keyboard.type("  # in ");
      await vscode.headline("Why it fails").waitFor();
      await vscode.row(/^order_total suspect/).waitFor();
      await page.keyboard.type("cents, ");
      await vscode.screenshot("searching");
      fs.rmSync(`${root}/signals/hold-fixed`);
      await vscode.headline("Verified fix").waitFor();
      await panel.getByText("Apply verifies it again").waitFor();
      await page.keyboard.type("always");
      await vscode.line("subtotal = 0 # in cents, always").waitFor();
    },

    async "the panel has the whole result, unclipped"() {
      await panel.getByText("Confidence:").waitFor();
      await panel.getByText(/^\d tests turned green$/).waitFor();
      await vscode.checkPanel();
      await vscode.screenshot("fix");
      assert.equal(await vscode.row(/ fixed/).count(), 0);
    },

    async "values and hover"() {
      await vscode.value("before the fix");
      await vscode.command("Show Values of Another Test");
      await vscode.choice("class_set").click();
      await vscode.value("subtotal = 11400");
      const hover = page.locator(".monaco-hover", { hasText: /iteration.1:.subtotal.=.2400/ });
      await vscode.until(async () => {
        await page.mouse.move(900, 600);
        const word = vscode.line("subtotal +=").getByText("subtotal");
        await word.hover({ position: { x: 80, y: 8 }, force: true });
      }, hover);
      await vscode.screenshot("hover");
    },

    async "Apply verifies again, saves the other file, and says what is left unsaved"() {
      await vscode.button("Apply").click();
      await vscode.headline("Applied the verified fix").waitFor();
      await vscode.toast("until you save checkout.py.").waitFor();
      assert.match(saved("pricing.py"), /copies >= minimum/);
      assert.match(saved("checkout.py"), /subtotal \+ voucher/);
      await vscode.value("after the fix");
      await vscode.screenshot("applied");

      await vscode.button("Save").click();
      await vscode.button("Save").waitFor({ state: "detached" });
      assert.match(saved("checkout.py"), /# in cents, always\n[^]*subtotal - voucher/);
      const pytest = ["-m", "pytest", "-q", "--durations=3"];
      const tests = spawnSync(process.env.HIERDEBUG_TEST_PYTHON, pytest, {
        cwd: `${root}/bookshop`,
        encoding: "utf8",
        env: { ...process.env, SHOP: "open" },
      });
      assert.equal(tests.status, 0, tests.stdout);
    },

    async "one undo brings the offer back"() {
      await vscode.line("subtotal - voucher").click();
      await page.keyboard.press("Control+z");
      await vscode.headline(/^Verified fix/).waitFor();
      await vscode.value("before the fix");
      // On a busy machine, the click can land on a row that has only just moved there.
      const allSaved = page.locator("body:not(:has(.tab.dirty))");
      await vscode.until(() => vscode.command("File: Save All Files"), allSaved);
      await vscode.clearToasts();
    },

    async "a link of the chain shows its line, with the values of its test"() {
      await panel.locator(".chain .where", { hasText: "pricing.py" }).first().click();
      await vscode.tab("pricing.py").waitFor();
      await vscode.value("copies = ");
      await vscode.headline("Verified fix").scrollIntoViewIfNeeded();
      await vscode.screenshot("chain");
    },

    async "a typed value binds the fix, and is no test"() {
      await vscode.reveal(WRONG_CALL);
      await vscode.row(WRONG_CALL).click({ position: { x: 120, y: 10 } });
      await panel.locator(".case", { hasText: "discount_percent" }).waitFor();
      await vscode.screenshot("case");
      await vscode.button("Should be…").click();
      await vscode.answer("copies=10", "2 + 3");
      await panel.getByText("1 typed value turned green").waitFor();
    },

    async "debugpy stops at the call that went wrong"() {
      const typed = /^0, expected 2 \+ 3 for copies=10/;
      await vscode.rowAction(typed, "Step Through This Case");
      await page.locator(".debug-top-stack-frame-line").waitFor();
      await vscode.row(/^copies, value 10$/).waitFor();
      await vscode.screenshot("debugpy");
      const toolbar = page.locator(".debug-toolbar");
      await toolbar.getByRole("button", { name: /^Continue/ }).click();
      await toolbar.waitFor({ state: "hidden" });
      await vscode.command("View: Toggle Panel Visibility");
      await page.getByRole("tab", { name: /^hierdebug/ }).click();
    },

    async discard() {
      await vscode.button("Discard").click();
      await vscode.headline("Edit discarded").waitFor();
    },
  };
}
