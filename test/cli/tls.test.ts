import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchHome, startDaemon } from '../support/daemon.ts';

test.skipIf(spawnSync('openssl', ['version']).error)(
  'commands reach a local daemon whose certificate is for its public name',
  async () => {
    const home = scratchHome();
    const openssl = (words: string) => execFileSync('openssl', words.split(' '), { cwd: home, stdio: 'ignore' });
    const newKey = 'req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes';
    openssl(`${newKey} -x509 -subj /CN=authority -keyout ca.key -out ca.pem`);
    openssl(`${newKey} -subj /CN=assent.example.com -keyout key.pem -out request.pem`);
    openssl('x509 -req -in request.pem -CA ca.pem -CAkey ca.key -set_serial 1 -out cert.pem');
    const daemon = await startDaemon({
      home,
      flags: ['--tls-cert', join(home, 'cert.pem'), '--tls-key', join(home, 'key.pem')],
    });

    expect(await daemon.cli(['pending', '--json'])).toMatchObject({ code: 0, stderr: '' });
    expect((await daemon.cli(['pending', '--url', daemon.url])).stderr).toMatch(/unable to verify/);
  },
);
