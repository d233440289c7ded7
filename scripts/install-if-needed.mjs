// Lets `npm start` and `npm test` work in a fresh clone, and after a pull that changed the dependencies.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
const installedAt = modifiedAt('node_modules/.package-lock.json') ?? 0;

// npm writes its two lock files a moment apart, in either order.
const SAME_INSTALL_MS = 5000;

if (installedAt + SAME_INSTALL_MS < modifiedAt('package-lock.json')) {
  execSync('npm install --global=false --prefix . --include=dev --ignore-scripts --no-save --no-audit --no-fund', {
    stdio: 'inherit',
  });
}
