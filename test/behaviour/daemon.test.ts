import { startDaemon } from '../support/daemon.ts';
import { describeBehaviour } from './suite.ts';

describeBehaviour(startDaemon);
