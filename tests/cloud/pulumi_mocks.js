// Runs the compiled example in this folder with mocks for Pulumi's engine, and prints the resources that it registers.
// MODULE_OUTPUTS is what the module returns. A local command really runs.
const { execSync } = require("node:child_process");
const pulumi = require("@pulumi/pulumi");

const registered = [];
pulumi.runtime.setMocks(
  {
    newResource: ({ type, name, inputs }) => {
      registered.push({ type, name, inputs });
      const state = { ...inputs };
      if (type === "hcl:index:Module") state.outputs = JSON.parse(process.env.MODULE_OUTPUTS);
      if (type === "command:local:Command")
        state.stdout = execSync(inputs.create, { env: { ...process.env, ...inputs.environment } }).toString().trim();
      return { id: name, state };
    },
    call: ({ inputs }) => inputs,
  },
  "mlt-cluster",
);
require("./index.js");
process.on("exit", () => console.log(JSON.stringify(registered)));
