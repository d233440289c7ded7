import type { VNode } from 'preact';

const PATHS = {
  logo: 'm4 12.5 4.5 4.5L17 7M14 15.5l1.5 1.5 6-7',
  inbox: 'M3 13h5l1.5 3h5l1.5-3h5M3 13l3-8h12l3 8v6H3z',
  sessions: 'M4 5h16v11H10l-4 4v-4H4z',
  audit: 'M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h3',
  people:
    'M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7M2.5 20a6.5 6 0 0 1 13 0M16 4.5a3.5 3.5 0 0 1 0 6M18 14.5a6 6 0 0 1 3.5 5.5',
  grants: 'M8 20a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9M11.5 12.5 20 4M16.5 7.5l3 3',
  settings: 'M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5',
  check: 'm5 12.5 4.5 4.5L19 7',
  cross: 'm6 6 12 12M18 6 6 18',
  minus: 'M6 12h12',
  plus: 'M12 5v14M5 12h14',
  clock: 'M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18M12 7.5V12l3 2',
  circle: 'M12 19a7 7 0 1 0 0-14 7 7 0 0 0 0 14',
  warning: 'M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2',
  terminal: 'm5 7 5 5-5 5M13 17h6',
  edit: 'm4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5',
  file: 'M6 3h8l4 4v14H6zM14 3v4h4',
  globe: 'M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18',
  question: 'M8.5 8.5a3.5 3.5 0 1 1 5 3.2c-1 .5-1.5 1.3-1.5 2.8M12 18.3v.2',
  back: 'm14.5 5-7 7 7 7',
  up: 'M12 19V5M6 11l6-6 6 6',
  down: 'M12 5v14M6 13l6 6 6-6',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Brand(): VNode {
  return (
    <span class="brand">
      <Icon name="logo" />
      Assent
    </span>
  );
}
