// The cluster of `mlt cluster up`, with every resource in Pulumi's own state. docs/cloud.md says how to run it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { local } from "@pulumi/command";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

interface ClusterOutputs {
  endpoint: string;
  store: string;
  addons: string[];
  kubeconfig: string;
  registry: { repository: string; user: string; password_command: string[] };
}

/** An OpenTofu module, run by Pulumi's `hcl` provider. `Module` of the package @pulumi/hcl does the same. */
class Module extends pulumi.ComponentResource {
  declare readonly outputs: pulumi.Output<ClusterOutputs>;

  constructor(name: string, source: string, inputs: object) {
    super("hcl:index:Module", name, { source, inputs, outputs: undefined }, {}, true);
  }
}

const mlt = (...words: string[]) => execFileSync("mlt", words, { encoding: "utf8", maxBuffer: 64 << 20 });
const config = new pulumi.Config();

// mlt checks the file, and writes the module and its variables.
mlt("cluster", "export", "--force", config.require("clusterFile"), "module");
const variables = JSON.parse(readFileSync("module/terraform.tfvars.json", "utf8"));
const teams: string[] = variables.teams;
const cluster = new Module("cluster", resolve("module"), variables).outputs;

const archive = new pulumi.asset.FileAsset(config.require("imageArchive"));
const push = new local.Command("image", {
  create: `$PASSWORD_COMMAND | skopeo login --username "$LOGIN" --password-stdin "\${REPOSITORY%%/*}" >&2 &&
    skopeo copy --quiet --digestfile module/digest "docker-archive:$ARCHIVE" "docker://$REPOSITORY" &&
    echo "$REPOSITORY@$(cat module/digest)"`,
  environment: {
    ARCHIVE: config.require("imageArchive"),
    REPOSITORY: cluster.registry.repository,
    LOGIN: cluster.registry.user,
    PASSWORD_COMMAND: cluster.registry.password_command.apply((words) => words.join(" ")),
  },
  triggers: [archive],
});

// The objects that `mlt install` would apply.
const objects = pulumi.all([push.stdout, cluster.store, cluster.addons]).apply(([image, store, addons]) => {
  const options = [...teams.map((team) => `--team=${team}`), ...addons.map((addon) => `--with=${addon}`)];
  return mlt("install", "--dry-run", `--image=${image}`, `--store=${store}`, ...options);
});
const provider = new k8s.Provider("cluster", { kubeconfig: cluster.kubeconfig });
const installation = new k8s.yaml.v2.ConfigGroup("mlt", { yaml: objects }, { provider });

const job = new k8s.apiextensions.CustomResource(
  "first-job",
  {
    apiVersion: "mlt.dev/v1alpha1",
    kind: "MLTraining",
    metadata: { name: "first-job", namespace: teams[0] },
    spec: {
      modelType: "Neural Network",
      trainingData: config.require("trainingData"),
      hyperparameters: { learningRate: 0.01, batchSize: 100 },
      resources: { gpu: 1 },
    },
  },
  { provider, dependsOn: installation },
);

export const { endpoint, store, kubeconfig } = cluster;
export const jobName = job.metadata.name;
